import { Environment, Network } from "relay-runtime";

export function createEnvironment(url, subscribe) {
  const network = Network.create(async (operation, variables) => {
    const reply = await fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ query: operation.text, doc_id: operation.id, variables }),
    });
    const body = await reply.json();
    const stale = body.errors?.find((error) => error.extensions?.code?.startsWith("CURSOR_"));
    if (stale) throw Object.assign(new Error(stale.message), { staleCursor: true });
    return body;
  }, subscribe);
  return new Environment({ network });
}
