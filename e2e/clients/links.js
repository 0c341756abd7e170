export function links(reply) {
  const found = (reply.headers.get("link") ?? "").matchAll(/<([^>]*)>; rel="(\w+)"/g);
  return Object.fromEntries([...found].map(([, target, rel]) => [rel, new URL(target, reply.url)]));
}

export async function* pages(url, rel = "next") {
  while (url) {
    const reply = await fetch(url);
    const { data, errors } = await reply.json();
    if (errors) throw new Error(errors[0].message);
    yield data;
    url = links(reply)[rel];
  }
}
