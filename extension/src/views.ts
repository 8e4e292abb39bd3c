/** Views that outlive their Jupyter kernel. mlirlab/api/display.py makes the outputs that are shown here. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { ICodeCellModel } from "@jupyterlab/cells";
import type { INotebookModel, NotebookPanel } from "@jupyterlab/notebook";
import type { IOutputModel } from "@jupyterlab/rendermime";

import { HTML_TYPE, VIEW_TYPE, ViewOutput, WIDGET_TYPE } from "./viewsOutput";

const RANK = -20; // the lowest rank wins, and that of widgets is -10

const savedViewsPlugin: JupyterFrontEndPlugin<void> = {
  id: "mlirlab:saved-views",
  description: "Shows a view as it was left, once its Jupyter kernel is gone.",
  autoStart: true,
  activate: (app) => {
    app.docRegistry.addWidgetExtension("Notebook", { createNew: (panel) => showViewsIn(panel as NotebookPanel) });
  },
};

/** Each notebook has a registry of its own, in which alone its widgets can be found. */
function showViewsIn(panel: NotebookPanel): void {
  const factory = { safe: true, mimeTypes: [VIEW_TYPE], createRenderer: () => new ViewOutput(panel) };
  panel.content.rendermime.addFactory(factory, RANK);
  void panel.context.ready.then(() => adoptOlderViews(panel.context.model));
}

/** mlirlab 0.1 saved a widget and its HTML, without our type. */
function adoptOlderViews(notebook: INotebookModel): void {
  const wasDirty = notebook.dirty;
  for (const cell of notebook.cells) {
    if (cell.type !== "code") continue;
    const { outputs } = cell as ICodeCellModel;
    for (let index = 0; index < outputs.length; index++) {
      const output = outputs.get(index);
      if (isOlderView(output)) output.setData({ data: { ...output.data, [VIEW_TYPE]: { version: 1 } } });
    }
  }
  notebook.dirty = wasDirty;
}

function isOlderView({ data }: IOutputModel): boolean {
  return WIDGET_TYPE in data && !(VIEW_TYPE in data) && String(data[HTML_TYPE]).includes('class="mlirlab');
}

const listingLinksPlugin: JupyterFrontEndPlugin<void> = {
  id: "mlirlab:listing-links",
  description: "Scrolls a module's listing to the line that a remark names.",
  autoStart: true,
  activate: () => {
    document.addEventListener("click", followListingLink);
    document.addEventListener("keydown", (event) => event.key === "Enter" && followListingLink(event), true);
  },
};

function followListingLink(event: Event): void {
  const link = event.target;
  if (!(link instanceof Element) || !link.matches(".ml-listing-link")) return;
  event.preventDefault();
  event.stopPropagation();
  const number = Number(/\d+/.exec(link.textContent ?? "")?.[0]);
  link.closest(".mlirlab")?.querySelector("pre")?.children[number - 1]?.scrollIntoView({ block: "center" });
}

export const viewPlugins: JupyterFrontEndPlugin<void>[] = [savedViewsPlugin, listingLinksPlugin];
