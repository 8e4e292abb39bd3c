// Bundles what tsc wrote to lib/ as a prebuilt extension: a container that JupyterLab loads and hands its libraries to.

import { readFileSync } from "node:fs";
import path from "node:path";
import webpack from "webpack";

const here = import.meta.dirname;
const { name, version, description, license, dependencies } = JSON.parse(readFileSync(path.join(here, "package.json")));

// With `import: false` no copy of a dependency is bundled, so each must be one that JupyterLab shares.
const shared = Object.fromEntries(
  Object.entries(dependencies).map(([library, range]) => [
    library,
    { requiredVersion: range, singleton: true, import: false },
  ]),
);

/** Writes the package.json in which JupyterLab looks up the container's file. */
function writeManifest(compiler) {
  compiler.hooks.thisCompilation.tap("manifest", (compilation) => {
    const stage = webpack.Compilation.PROCESS_ASSETS_STAGE_REPORT;
    compilation.hooks.processAssets.tap({ name: "manifest", stage }, (assets) => {
      const entry = Object.keys(assets).find((file) => file.startsWith("static/remoteEntry"));
      const jupyterlab = { extension: true, _build: { load: entry, extension: "./extension" } };
      const manifest = JSON.stringify({ name, version, description, license, dependencies, jupyterlab }, null, 2);
      compilation.emitAsset("package.json", new webpack.sources.RawSource(`${manifest}\n`));
    });
  });
}

export default {
  mode: "production",
  context: here,
  entry: {},
  // The server tells browsers to keep these files for ever, so their names must change with their contents.
  output: { path: path.join(here, "bundle"), filename: "static/[name].[contenthash].js", clean: true },
  module: {
    rules: [
      { test: /\.css$/, type: "asset/source" },
      { test: /\.js$/, resolve: { fullySpecified: false } },
    ],
  },
  plugins: [
    new webpack.container.ModuleFederationPlugin({
      name,
      library: { type: "var", name: ["_JUPYTERLAB", name] },
      filename: "static/remoteEntry.[contenthash].js",
      exposes: { "./extension": { import: "./lib/index.js", name: "extension" } },
      shared,
    }),
    writeManifest,
  ],
  stats: "errors-warnings",
};
