/** The plugins that JupyterLab and Notebook load. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";

import editorStyle from "../style/editor.css";
import viewsStyle from "../style/views.css";
import { editorPlugins } from "./editor/plugins";
import { viewPlugins } from "./views";

const stylePlugin: JupyterFrontEndPlugin<void> = {
  id: "mlirlab:style",
  description: "Adds the style sheets of the editor and the views.",
  autoStart: true,
  activate: () => {
    const sheet = document.createElement("style");
    sheet.textContent = editorStyle + viewsStyle;
    document.head.append(sheet);
  },
};

export default [stylePlugin, ...editorPlugins, ...viewPlugins];
