// Builds a project's job.js or job.ts into a component.
//
//   node main.js --project FOLDER --wit FOLDER --tools FOLDER --output FILE
//
// --wit holds the files of wit/, with WASI's in `deps`. --tools is where `npm ci` has installed
// this package's dependencies.

import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { sourceTable } from "./source-table.js";

const SDK = fileURLToPath(new URL("..", import.meta.url));
const BUNDLE = "mrwasm-bundle.js";

function findEntry(project) {
  const found = ["job.js", "job.ts"].filter((name) => fs.existsSync(path.join(project, name)));
  if (found.length !== 1) {
    throw new Error(`${project} must hold either job.js or job.ts`);
  }
  return path.join(project, found[0]);
}

/** Supplies the modules that are not in the project. */
function jobModules(entry) {
  const files = {
    mrwasm: path.join(SDK, "src/index.ts"),
    "mrwasm:user": entry,
    "node:fs": path.join(SDK, "src/platform/fs.ts"),
  };
  function resolve({ path: name }) {
    const file = files[name === "fs" ? "node:fs" : name];
    if (file === undefined) {
      return { errors: [{ text: `A job cannot import ${name}: of Node, it has only node:fs` }] };
    }
    return { path: file };
  }
  return {
    name: "mrwasm",
    setup: (build) => build.onResolve({ filter: /^(mrwasm|mrwasm:user|fs|node:.*)$/ }, resolve),
  };
}

/** The SDK and the job as one module, with the table that maps its lines back. */
async function bundle(esbuild, project) {
  const { outputFiles } = await esbuild.build({
    absWorkingDir: project,
    entryPoints: [path.join(SDK, "src/component.ts")],
    plugins: [jobModules(findEntry(project))],
    external: ["mrwasm:job/*", "wasi:*"],
    bundle: true,
    format: "esm",
    // Picks the builds of packages that need neither Node nor a page.
    platform: "browser",
    conditions: ["worker", "module"],
    target: "es2024",
    // The job is loaded inside a call from the host, which cannot wait.
    supported: { "top-level-await": false },
    sourcemap: "external",
    sourcesContent: false,
    outfile: BUNDLE,
    write: false,
  });
  const textOf = (name) => outputFiles.find((file) => file.path.endsWith(name)).text;
  const code = textOf(BUNDLE);
  const map = JSON.parse(textOf(`${BUNDLE}.map`));
  const isShown = (file) => !path.resolve(project, file).startsWith(SDK);
  const table = JSON.stringify(sourceTable({ bundle: BUNDLE, code, map, isShown }));
  return `${code}\nvar MRWASM_SOURCE_TABLE = ${JSON.stringify(table)};\n`;
}

async function componentize(engine, source, wit) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "mrwasm-js-"));
  try {
    const witPath = path.join(folder, "wit");
    const jsPath = path.join(folder, BUNDLE);
    fs.cpSync(wit, witPath, { recursive: true });
    fs.copyFileSync(path.join(SDK, "world.wit"), path.join(witPath, "javascript.wit"));
    fs.writeFileSync(jsPath, source);
    const { component } = await engine.componentize({
      witPath,
      world: "javascript",
      jsSource: source,
      jsPath,
      moduleRoot: folder,
      // The host does not have the component model's async calls.
      sync: true,
    });
    return component;
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

async function main() {
  const names = ["project", "wit", "tools", "output"];
  const options = Object.fromEntries(names.map((name) => [name, { type: "string" }]));
  const { project, wit, tools, output } = parseArgs({ options }).values;
  if (!(project && wit && tools && output)) {
    throw new Error(`each of --${names.join(", --")} is needed`);
  }
  const requireTool = createRequire(path.resolve(tools, "package.json"));
  const source = await bundle(requireTool("esbuild"), fs.realpathSync(project));
  fs.writeFileSync(output, await componentize(requireTool("componentize-qjs"), source, wit));
}

try {
  await main();
} catch (error) {
  // esbuild has already shown its errors, with their source lines.
  if (!error.errors) {
    console.error(`error: ${error.message}`);
  }
  process.exitCode = 1;
}
