import type { JupyterFrontEndPlugin } from "@jupyterlab/application";

export const viewPlugins: JupyterFrontEndPlugin<void>[] = [];
