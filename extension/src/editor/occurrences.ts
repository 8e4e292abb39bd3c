/** Lights up the definition and the uses of the name at the cursor. */

import { StateEffect, StateField } from "@codemirror/state";
import type { EditorState, Extension } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";
import type { DecorationSet } from "@codemirror/view";

import { afterPause } from "./pause";
import type { LanguageService, Span } from "./service";

const PAUSE = 150; // milliseconds
const DEFINITION = Decoration.mark({ class: "mlirlab-definition" });
const USE = Decoration.mark({ class: "mlirlab-use" });

const setOccurrences = StateEffect.define<Span[]>();

const occurrencesField = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, docChanged }) {
    const spans = effects.find((effect) => effect.is(setOccurrences))?.value;
    if (spans) {
      const ranges = spans.map(({ from, to }, index) => (index === 0 ? DEFINITION : USE).range(from, to));
      return Decoration.set(ranges, true);
    }
    return docChanged ? Decoration.none : marks;
  },
  provide: (field) => EditorView.decorations.from(field),
});

function isAtName(state: EditorState): boolean {
  const { head, empty } = state.selection.main;
  const upToCursor = state.sliceDoc(state.doc.lineAt(head).from, head);
  return empty && (/[%@^#!][\w$.-]*$/.test(upToCursor) || /[%@^#!]/.test(state.sliceDoc(head, head + 1)));
}

export function lightUpOccurrences(service: LanguageService): Extension {
  async function find({ state, hasFocus }: EditorView): Promise<StateEffect<Span[]>> {
    if (!hasFocus || !isAtName(state)) {
      return setOccurrences.of([]);
    }
    return setOccurrences.of(await service.occurrences(state.doc.toString(), state.selection.main.head));
  }
  return [
    occurrencesField,
    afterPause(PAUSE, (update) => update.docChanged || update.selectionSet || update.focusChanged, find),
  ];
}
