// Builds ../dist: the editor's script and styles in gzip, and the licence of every package in them.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const read = (path) => readFileSync(path, "utf8");

// The embedded fonts would double the size of the bundle.
const withoutFonts = {
  name: "without-fonts",
  setup(builder) {
    builder.onLoad({ filter: /\.css$/ }, ({ path }) => ({
      contents: read(path).replace(/@font-face\s*\{[^}]*\}/g, ""),
      loader: "css",
    }));
  },
};

const banner = "/* Licences: licenses.txt, beside this file. */";
const { outputFiles, metafile } = await build({
  entryPoints: { graphiql: "main.jsx" },
  outdir: "../dist",
  bundle: true,
  minify: true,
  jsx: "automatic",
  target: "es2022",
  define: { "process.env.NODE_ENV": '"production"' },
  legalComments: "eof",
  banner: { js: banner, css: banner },
  plugins: [withoutFonts],
  metafile: true,
  write: false,
});

mkdirSync("../dist", { recursive: true });
for (const file of outputFiles) {
  writeFileSync(`../dist/${basename(file.path)}.gz`, gzipSync(file.contents, { level: 9 }));
}

const folders = new Set();
for (const output of Object.values(metafile.outputs)) {
  for (const [path, { bytesInOutput }] of Object.entries(output.inputs)) {
    const folder = path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0];
    if (folder && bytesInOutput > 0) folders.add(folder);
  }
}

// Packages with the same notice share one copy of it.
const notices = new Map();
for (const folder of [...folders].sort()) {
  const { name, version, license, author, repository } = JSON.parse(read(`${folder}/package.json`));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0 && license !== "MIT") throw new Error(`${name} ships no licence text`);
  const text = files.length
    ? files.map((file) => read(`${folder}/${file}`).replaceAll("\r\n", "\n").trim()).join("\n\n")
    : `This package ships no notice. It declares the MIT licence, whose terms appear in this file.\n` +
      `Authors: ${author?.name ?? author ?? `see ${repository?.url ?? repository}`}`;
  notices.set(text, [...(notices.get(text) ?? []), `${name} ${version} (${license})`]);
}
const sections = [...notices].map(([text, packages]) => `${packages.join("\n")}\n\n${text}\n`);
const heading = "Riffle embeds GraphiQL, which is built from the packages below.\n";
writeFileSync("../dist/licenses.txt", [heading, ...sections].join(`\n${"-".repeat(79)}\n`));
