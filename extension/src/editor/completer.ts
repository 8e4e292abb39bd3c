/** Completes in files, and in cells beside the Jupyter kernel, which may be busy or may not have loaded mlirlab. */

import { ContextCompleterProvider } from "@jupyterlab/completer";
import type { CompletionHandler, ICompletionContext, ICompletionProvider } from "@jupyterlab/completer";

import { isMlirCell } from "./cells";
import type { LanguageService } from "./service";

export const MIME_TYPE = "text/x-mlir";

function editsMlir({ editor }: ICompletionContext): boolean {
  return editor?.model.mimeType === MIME_TYPE || isMlirCell(editor?.model.sharedModel.getSource() ?? "");
}

/** JupyterLab also offers every word of the text, such as another function's values, and has no switch per editor. */
export function stopOfferingEveryWord(): void {
  const provider = ContextCompleterProvider.prototype;
  const isApplicable = provider.isApplicable;
  provider.isApplicable = async function (context) {
    return !editsMlir(context) && isApplicable.call(this, context);
  };
}

export class MlirCompleter implements ICompletionProvider {
  readonly identifier = "mlirlab";
  readonly rank = 1000; // above JupyterLab's own, whose order and range would otherwise win

  constructor(private readonly service: LanguageService) {}

  async isApplicable(context: ICompletionContext): Promise<boolean> {
    return editsMlir(context);
  }

  async fetch({ text, offset }: CompletionHandler.IRequest): Promise<CompletionHandler.ICompletionItemsReply> {
    const { from, candidates } = await this.service.complete(text, offset);
    const items = candidates.map(({ text, detail, documentation }) => ({ label: text, type: detail, documentation }));
    return { start: from, end: offset, items };
  }
}
