/**
 * Makes "line 3, column 7" in a diagnostic, and "line 3:" in a remark, a link to that line of its cell.
 *
 * An error is plain text, and an untrusted output loses its attributes, so this goes by the words alone.
 */

import type { Cell } from "@jupyterlab/cells";
import type { Notebook } from "@jupyterlab/notebook";

import { isMlirCell } from "./cells";

const LINK_CLASS = "mlirlab-line-link";
const PLACE = /\bline (\d+)(?:, column (\d+)|(?=: \w+\.[\w.]+))/;
const LONGEST_DIAGNOSTIC = 2000; // characters from its place to the end of the line that it quotes
const COMPARED = 60; // characters of that line, which is cut if it is long

interface Target {
  cell: Cell;
  line: number; // from 0
}

function linesOf(cell: Cell): string[] {
  return cell.model.sharedModel.getSource().split("\n");
}

function textAfter(node: Node, output: Element): string {
  const walker = document.createTreeWalker(output, NodeFilter.SHOW_TEXT);
  walker.currentNode = node;
  let text = node.textContent ?? "";
  while (text.length < LONGEST_DIAGNOSTIC && walker.nextNode()) {
    text += walker.currentNode.textContent;
  }
  return text.slice(0, LONGEST_DIAGNOSTIC);
}

/**
 * A diagnostic quotes its line, which finds it in another cell, or after lines were added above it.
 * A remark only names an op. `words` runs from the place onward.
 */
function findTarget(notebook: Notebook, own: Cell, words: string, number: number): Target | null {
  const index = notebook.widgets.indexOf(own);
  const nearestFirst = [...notebook.widgets.slice(0, index + 1).reverse(), ...notebook.widgets.slice(index + 1)];
  const cells = nearestFirst.filter((cell) => isMlirCell(cell.model.sharedModel.getSource()));
  const line = number - 1;
  const opName = /line \d+: (\w+\.[\w.]*\w)/.exec(words)?.[1];
  const quote = new RegExp(`${number}\\s*\\|\\s*(?!\\s|\\.\\.\\.)(.*)`).exec(words)?.[1];

  if (quote && /^line \d+,/.test(words)) {
    const isQuoted = (text = "") => text.trim() !== "" && quote.startsWith(text.trim().slice(0, COMPARED));
    for (const cell of cells) {
      const matches = linesOf(cell).flatMap((text, place) => (isQuoted(text) ? [place] : []));
      matches.sort((a, b) => Math.abs(a - line) - Math.abs(b - line));
      if (matches[0] === line || (cell === own && matches.length > 0)) {
        return { cell, line: matches[0] };
      }
    }
    return null;
  }
  const cell = cells.find((cell) => cell === own || (opName && linesOf(cell)[line]?.includes(opName)));
  return cell && line < linesOf(cell).length ? { cell, line } : null;
}

async function goTo(notebook: Notebook, { cell, line }: Target, column: number): Promise<void> {
  notebook.activeCellIndex = notebook.widgets.indexOf(cell);
  notebook.deselectAll();
  cell.inputHidden = false;
  await notebook.scrollToCell(cell);
  await cell.ready;
  notebook.mode = "edit";
  const position = { line, column: Math.min(column, linesOf(cell)[line].length) };
  cell.editor?.setCursorPosition(position);
  cell.editor?.focus();
  cell.editor?.revealPosition(position);
}

/** Links the first place in a text node. What follows it becomes a node of its own. */
function linkPlace(notebook: Notebook, node: Text): void {
  const place = PLACE.exec(node.data);
  const output = node.parentElement?.closest(".jp-OutputArea-output");
  if (!place || !output || node.parentElement?.closest(`.${LINK_CLASS}, a, svg, option, style, script`)) {
    return;
  }
  const own = notebook.widgets.find((cell) => cell.node.contains(node));
  const words = textAfter(node, output).slice(place.index);
  const found = own && findTarget(notebook, own, words, Number(place[1]));
  if (!found) {
    return;
  }
  const link = document.createElement("span");
  Object.assign(link, { className: LINK_CLASS, role: "link", tabIndex: 0, title: "Go to this line" });
  const follow = (event: Event) => {
    event.preventDefault();
    event.stopPropagation();
    const line = Math.min(found.line, linesOf(found.cell).length - 1);
    const target = findTarget(notebook, own, words, Number(place[1])) ?? { cell: found.cell, line };
    void goTo(notebook, target, Number(place[2] ?? 1) - 1);
  };
  link.addEventListener("click", follow);
  link.addEventListener("keydown", (event) => {
    if (event.key === "Enter") {
      follow(event);
    }
  });
  const label = node.splitText(place.index);
  label.splitText(place[0].length);
  label.replaceWith(link);
  link.append(label);
}

function linkPlacesIn(notebook: Notebook, root: Node): void {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node: Node | null = root; node; node = walker.nextNode()) {
    if (node instanceof Text) {
      linkPlace(notebook, node);
    }
  }
}

export function linkDiagnostics(notebook: Notebook): void {
  const observer = new MutationObserver((records) => {
    for (const { target, addedNodes } of records) {
      if (target instanceof Element && !target.closest(".jp-InputArea")) {
        addedNodes.forEach((node) => linkPlacesIn(notebook, node));
      }
    }
  });
  observer.observe(notebook.node, { childList: true, subtree: true });
  notebook.disposed.connect(() => observer.disconnect());
  linkPlacesIn(notebook, notebook.node);
}
