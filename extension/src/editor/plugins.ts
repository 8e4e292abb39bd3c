/** Joins the parts of the editor to JupyterLab. */

import { foldGutter, LanguageSupport } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { EditorView, lineNumbers } from "@codemirror/view";
import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { CodeCellModel } from "@jupyterlab/cells";
import { EditorExtensionRegistry, IEditorExtensionRegistry, IEditorLanguageRegistry } from "@jupyterlab/codemirror";
import { ICompletionProviderManager } from "@jupyterlab/completer";
import { INotebookTracker } from "@jupyterlab/notebook";

import { whileMlirCell } from "./cells";
import { MIME_TYPE, MlirCompleter, stopOfferingEveryWord } from "./completer";
import { mlirLanguage, mlirSyntax } from "./language";
import { linkDiagnostics } from "./links";
import { lightUpOccurrences } from "./occurrences";
import { underlineProblems } from "./problems";
import { LanguageService } from "./service";
import { explainInTooltips } from "./tooltips";

function serviceOf(app: JupyterFrontEnd): LanguageService {
  return new LanguageService(app.serviceManager.serverSettings);
}

function mlirEditor(service: LanguageService): Extension {
  return [
    mlirSyntax,
    lineNumbers(),
    foldGutter(),
    EditorView.editorAttributes.of({ class: "mlirlab-editor" }),
    underlineProblems(service),
    lightUpOccurrences(service),
    explainInTooltips(service),
  ];
}

/** Notebook 7 tries its shortcuts before the editor's, and takes Shift+Tab. A closer one that does nothing lets it by. */
function leaveShiftTabToTheEditor({ commands }: JupyterFrontEnd): void {
  const command = "mlirlab:leave-key-to-editor";
  commands.addCommand(command, { execute: () => undefined });
  commands.addKeyBinding({ command, keys: ["Shift Tab"], selector: ".mlirlab-editor", preventDefault: false });
}

const editorPlugin: JupyterFrontEndPlugin<void> = {
  id: "mlirlab:editor",
  description: "Edits MLIR in %%mlir and %%mlir_log cells, and in .mlir files.",
  autoStart: true,
  requires: [IEditorExtensionRegistry, IEditorLanguageRegistry],
  activate: (app, extensions: IEditorExtensionRegistry, languages: IEditorLanguageRegistry) => {
    const editor = mlirEditor(serviceOf(app));
    leaveShiftTabToTheEditor(app);
    app.docRegistry.addFileType({ name: "mlir", displayName: "MLIR", extensions: [".mlir"], mimeTypes: [MIME_TYPE] });
    languages.addLanguage({
      name: "mlir",
      displayName: "MLIR",
      mime: MIME_TYPE,
      extensions: ["mlir"],
      load: async () => new LanguageSupport(mlirLanguage, editor),
    });
    extensions.addExtension({
      name: "mlirlab:cells",
      factory: ({ model }) => {
        if (!(model instanceof CodeCellModel)) {
          return null;
        }
        return EditorExtensionRegistry.createImmutableExtension(whileMlirCell(model.sharedModel.getSource(), editor));
      },
    });
  },
};

const completerPlugin: JupyterFrontEndPlugin<void> = {
  id: "mlirlab:completer",
  description: "Completes ops, values, symbols and types.",
  autoStart: true,
  requires: [ICompletionProviderManager],
  activate: (app, manager: ICompletionProviderManager) => {
    manager.registerProvider(new MlirCompleter(serviceOf(app)));
    stopOfferingEveryWord();
  },
};

const linksPlugin: JupyterFrontEndPlugin<void> = {
  id: "mlirlab:links",
  description: "Goes from a diagnostic or a remark to its line.",
  autoStart: true,
  requires: [INotebookTracker],
  activate: (_app, notebooks: INotebookTracker) => {
    notebooks.forEach((panel) => linkDiagnostics(panel.content));
    notebooks.widgetAdded.connect((_tracker, panel) => linkDiagnostics(panel.content));
  },
};

export const editorPlugins = [editorPlugin, completerPlugin, linksPlugin];
