/** Turns a code cell's editor into an MLIR editor for as long as the cell starts with one of our magics. */

import { Compartment, EditorState } from "@codemirror/state";
import type { Extension, Text } from "@codemirror/state";

export function isMlirCell(source: string): boolean {
  return /^\s*%%mlir(?:_log)?(?!\S)/.test(source);
}

function startsWithMagic(doc: Text): boolean {
  for (const line of doc.iterLines()) {
    if (line.trim()) {
      return isMlirCell(line);
    }
  }
  return false;
}

export function whileMlirCell(source: string, mlirEditor: Extension): Extension {
  const compartment = new Compartment();
  const none: Extension = [];
  const follow = EditorState.transactionExtender.of(({ startState, newDoc, docChanged }) => {
    if (!docChanged) {
      return null;
    }
    const wanted = startsWithMagic(newDoc) ? mlirEditor : none;
    return wanted === compartment.get(startState) ? null : { effects: compartment.reconfigure(wanted) };
  });
  return [compartment.of(isMlirCell(source) ? mlirEditor : none), follow];
}
