import type { Extension, StateEffect } from "@codemirror/state";
import { ViewPlugin } from "@codemirror/view";
import type { EditorView, ViewUpdate } from "@codemirror/view";

/**
 * Asks a question whenever the user pauses for `milliseconds` after an update that `matters`, and applies the answer.
 * One question is open at a time, and an answer that was overtaken by such an update is dropped.
 */
export function afterPause(
  milliseconds: number,
  matters: (update: ViewUpdate) => boolean,
  ask: (view: EditorView) => Promise<StateEffect<unknown>>,
): Extension {
  return ViewPlugin.define((view) => {
    let timer = 0;
    let version = 0;
    let open = Promise.resolve();

    async function answer(asked: number): Promise<void> {
      const effects = asked === version ? await ask(view) : null;
      if (effects && asked === version) {
        view.dispatch({ effects });
      }
    }

    function cancel(): void {
      version++;
      clearTimeout(timer);
    }

    function schedule(): void {
      cancel();
      const asked = version;
      timer = setTimeout(() => (open = open.then(() => answer(asked)).catch(console.error)), milliseconds);
    }

    schedule();
    return {
      update(update) {
        if (matters(update)) {
          schedule();
        }
      },
      destroy: cancel,
    };
  });
}
