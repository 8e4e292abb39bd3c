/** One view in a cell's output. */

import type { DocumentRegistry } from "@jupyterlab/docregistry";
import type { NotebookPanel } from "@jupyterlab/notebook";
import type { IRenderMime } from "@jupyterlab/rendermime";
import { Panel, Widget } from "@lumino/widgets";

export const VIEW_TYPE = "application/vnd.mlirlab.view+json";
export const WIDGET_TYPE = "application/vnd.jupyter.widget-view+json";
export const HTML_TYPE = "text/html";

const NOTE = "A saved picture. To make it live, run this cell, after the cells that it depends on.";
const REST = 400; // milliseconds without a change, after which the output follows the view

/**
 * It holds both the saved HTML and the widget. The style sheet shows the widget if a live view has appeared in it, and
 * otherwise the HTML, so that "model not found" is never seen.
 */
export class ViewOutput extends Panel implements IRenderMime.IRenderer {
  private readonly saved: IRenderMime.IRenderer;
  private live?: IRenderMime.IRenderer;
  private model?: IRenderMime.IMimeModel;
  private liveFactory?: IRenderMime.IRendererFactory;
  private liveReference = "";
  private unsavedHtml?: string;
  private restTimer?: number;

  constructor(private readonly notebook: NotebookPanel) {
    super();
    this.addClass("ml-output");
    const note = new Widget();
    note.addClass("ml-output-note");
    note.node.textContent = NOTE;
    this.saved = notebook.content.rendermime.createRenderer(HTML_TYPE); // it sanitizes what is not trusted
    this.saved.addClass("ml-output-saved");
    this.addWidget(this.saved);
    this.addWidget(note);

    this.node.addEventListener("mlirlab-save", (event) => this.saveSoon((event as CustomEvent<string>).detail));
    notebook.context.saveState.connect(this.onSaveState, this);
    // After a reload of the page, the widgets' own factory is replaced once the Jupyter kernel is found.
    notebook.sessionContext.statusChanged.connect(this.showLive, this);
  }

  async renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    this.model = model;
    this.showLive();
    await this.saved.renderModel(model);
  }

  override dispose(): void {
    window.clearTimeout(this.restTimer);
    super.dispose();
  }

  private showLive(): void {
    const { rendermime } = this.notebook.content;
    const factory = rendermime.getFactory(WIDGET_TYPE);
    if (!this.model?.trusted || !factory) return;
    const reference = JSON.stringify(this.model.data[WIDGET_TYPE]);
    if (!reference || (reference === this.liveReference && factory === this.liveFactory)) return;
    this.liveReference = reference;
    this.liveFactory = factory;
    this.live?.dispose();
    this.live = rendermime.createRenderer(WIDGET_TYPE);
    this.live.addClass("ml-output-live");
    this.addWidget(this.live);
    void this.live.renderModel(this.model); // not awaited: with no Jupyter kernel it may never end
  }

  private saveSoon(html: string): void {
    this.unsavedHtml = html;
    window.clearTimeout(this.restTimer);
    this.restTimer = window.setTimeout(() => this.saveNow(), REST);
  }

  private onSaveState(_: unknown, state: DocumentRegistry.SaveState): void {
    if (state === "started") this.saveNow();
  }

  private saveNow(): void {
    const html = this.unsavedHtml;
    this.unsavedHtml = undefined;
    if (!this.model || html === undefined || html === this.model.data[HTML_TYPE]) return;
    this.model.setData({ data: { ...this.model.data, [HTML_TYPE]: html } });
  }
}
