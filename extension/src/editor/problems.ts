/** Underlines errors and warnings, and marks their lines' numbers. */

import { RangeSet, StateEffect, StateField } from "@codemirror/state";
import type { EditorState, Extension } from "@codemirror/state";
import { Decoration, EditorView, gutterLineClass, GutterMarker } from "@codemirror/view";

import { afterPause } from "./pause";
import type { LanguageService, Problem } from "./service";

const PAUSE = 600; // milliseconds

const setProblems = StateEffect.define<Problem[]>();

/** Until the next answer, a problem moves with its text, and goes when that text is edited. */
const problemsField = StateField.define<Problem[]>({
  create: () => [],
  update(problems, { changes, effects, docChanged }) {
    const answer = effects.find((effect) => effect.is(setProblems));
    if (answer || !docChanged) {
      return answer?.value ?? problems;
    }
    return problems
      .filter(({ from, to }) => !changes.touchesRange(from, to))
      .map((problem) => ({ ...problem, from: changes.mapPos(problem.from), to: changes.mapPos(problem.to) }));
  },
});

class LineMark extends GutterMarker {
  constructor(severity: string) {
    super();
    this.elementClass = `mlirlab-${severity}-line`;
  }
}

const underlines = EditorView.decorations.from(problemsField, (problems) => {
  const marks = problems
    .filter(({ from, to }) => from < to)
    .map(({ from, to, severity }) => Decoration.mark({ class: `mlirlab-${severity}-underline` }).range(from, to));
  return Decoration.set(marks, true);
});

const lineMarks = gutterLineClass.compute([problemsField], (state) => {
  const problems = state.field(problemsField);
  const marks = problems.map(({ from, severity }) => new LineMark(severity).range(state.doc.lineAt(from).from));
  return RangeSet.of(marks, true);
});

export function problemsBetween(state: EditorState, from: number, to: number): Problem[] {
  return state.field(problemsField).filter((problem) => problem.from <= to && from <= problem.to);
}

export function underlineProblems(service: LanguageService): Extension {
  const check = afterPause(
    PAUSE,
    (update) => update.docChanged,
    async (view) => setProblems.of(await service.problems(view.state.doc.toString())),
  );
  return [problemsField, underlines, lineMarks, check];
}
