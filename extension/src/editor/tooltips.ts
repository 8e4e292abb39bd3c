/** What is under the pointer, or on Shift+Tab at the cursor: its problems, and then its description. */

import { Prec, StateEffect, StateField } from "@codemirror/state";
import type { Extension } from "@codemirror/state";
import { EditorView, hoverTooltip, keymap, showTooltip, tooltips } from "@codemirror/view";
import type { Tooltip } from "@codemirror/view";
import { jupyterHighlightStyle } from "@jupyterlab/codemirror";
import { highlightTree } from "@lezer/highlight";

import { mlirLanguage } from "./language";
import { problemsBetween } from "./problems";
import type { Description, LanguageService, Problem } from "./service";

function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function highlighted(code: string): HTMLElement {
  const listing = element("pre", "");
  let copiedTo = 0;
  highlightTree(mlirLanguage.parser.parse(code), jupyterHighlightStyle, (from, to, classes) => {
    listing.append(code.slice(copiedTo, from), element("span", classes, code.slice(from, to)));
    copiedTo = to;
  });
  listing.append(code.slice(copiedTo));
  return listing;
}

/** A paragraph of a docstring: code stands in backticks, and an indented one keeps its lines. */
function paragraph(text: string): HTMLElement {
  if (text.startsWith(" ")) {
    return element("pre", "", text);
  }
  const parts = text.split("`").map((part, index) => (index % 2 === 1 ? element("code", "", part) : part));
  return element("p", "", ...parts);
}

function tooltipAt(position: number, problems: Problem[], description: Description | null): Tooltip | null {
  const parts = problems.map(({ severity, message }) => element("div", `mlirlab-${severity}-message`, message));
  if (description) {
    parts.push(highlighted(description.title), ...description.prose.split("\n\n").map(paragraph));
    if (description.code) {
      parts.push(element("div", "mlirlab-quote", highlighted(description.code)));
    }
  }
  if (parts.length === 0) {
    return null;
  }
  return { pos: position, create: () => ({ dom: element("div", "mlirlab-tooltip", ...parts) }) };
}

const setPinned = StateEffect.define<Tooltip | null>();

/** The tooltip of Shift+Tab, which stays until the cursor moves. */
const pinnedField = StateField.define<Tooltip | null>({
  create: () => null,
  update(tooltip, { effects, docChanged, selection }) {
    const change = effects.find((effect) => effect.is(setPinned));
    if (change) {
      return change.value;
    }
    return docChanged || selection ? null : tooltip;
  },
  provide: (field) => showTooltip.from(field),
});

function unpin(view: EditorView): boolean {
  const wasPinned = view.state.field(pinnedField) !== null;
  if (wasPinned) {
    view.dispatch({ effects: setPinned.of(null) });
  }
  return wasPinned;
}

export function explainInTooltips(service: LanguageService): Extension {
  async function hover({ state }: EditorView, position: number): Promise<Tooltip | null> {
    const problems = problemsBetween(state, position, position);
    const description = await service.describe("describe", state.doc.toString(), position);
    const span = description ?? problems.at(0);
    const tooltip = span && tooltipAt(span.from, problems, description);
    return tooltip ? { ...tooltip, end: span.to } : null;
  }

  /** With a selection, or in a line's indentation, Shift+Tab keeps its other meaning. */
  function pin(view: EditorView): boolean {
    const { doc, selection } = view.state;
    const { head, empty } = selection.main;
    const line = doc.lineAt(head);
    if (!empty || doc.sliceString(line.from, head).trim() === "") {
      return false;
    }
    void service.describe("describe-nearest", doc.toString(), head).then((description) => {
      if (view.state.doc === doc && view.state.selection.eq(selection)) {
        const problems = problemsBetween(view.state, line.from, line.to);
        view.dispatch({ effects: setPinned.of(tooltipAt(head, problems, description)) });
      }
    });
    return true;
  }

  const keys = [
    { key: "Shift-Tab", run: pin, stopPropagation: true },
    { key: "Escape", run: unpin, stopPropagation: true },
  ];
  return [
    tooltips({ parent: document.body }), // a cell would clip them
    hoverTooltip(hover, { hideOnChange: true }),
    pinnedField,
    Prec.highest(keymap.of(keys)),
    EditorView.focusChangeEffect.of(() => setPinned.of(null)),
  ];
}
