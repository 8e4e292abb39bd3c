/** MLIR for CodeMirror: tokens, comments, indentation and folding. None of it needs the text to be valid. */

import { foldService, indentService, indentUnit, LanguageSupport, StreamLanguage } from "@codemirror/language";
import type { IndentContext, StringStream } from "@codemirror/language";
import { Prec } from "@codemirror/state";
import type { EditorState, Extension } from "@codemirror/state";
import { tags } from "@lezer/highlight";

/** Every tag here has a colour in JupyterLab's themes. */
const TAGS = {
  magic: tags.meta,
  op: tags.keyword,
  word: tags.propertyName,
  type: tags.standard(tags.variableName),
  literal: tags.number,
  value: tags.special(tags.variableName),
  symbol: tags.function(tags.definition(tags.variableName)),
  alias: tags.meta,
};

const RULES: [RegExp, string][] = [
  [/^\/\/.*/, "comment"],
  [/^%[\w$.-]*(?:#\d+)?/, "value"],
  [/^[@^](?:"[^"]*"|[\w$.]*)/, "symbol"],
  [/^[#!][\w$.]+/, "alias"],
  [/^"\w+\.[\w.]+"(?=\s*\()/, "op"],
  [/^"(?:[^"\\]|\\.)*"?/, "string"],
  [/^0x(?!b?f(?:16|32|64)>)[\da-fA-F]+\b/, "literal"],
  [/^(?:(?:\d+|[?*]|\[\d+\])x)+/, "type"],
  [/^(?:\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|(?:true|false)\b)/, "literal"],
  [/^(?:tensor|memref|vector|complex|tuple)(?=<)|^(?:index|none|[su]?i\d+|[bt]?f\d+\w*)(?![\w.])/, "type"],
  [/^[a-zA-Z_][\w$]*\.[\w$.]*(?![\w$.]|\s*=)|^(?:return|module|call|func)\b/, "op"],
  [/^[a-zA-Z_][\w$.]*/, "word"],
];

interface TokenizerState {
  atTop: boolean; // nothing but space has been read
}

function nextToken(stream: StringStream, state: TokenizerState): string | null {
  const { atTop } = state;
  if (stream.eatSpace()) {
    return null;
  }
  state.atTop = false;
  if (atTop && stream.match(/^%%.*/)) {
    return "magic";
  }
  for (const [pattern, kind] of RULES) {
    if (stream.match(pattern)) {
      return kind;
    }
  }
  stream.next();
  return null;
}

export const mlirLanguage = StreamLanguage.define<TokenizerState>({
  name: "mlir",
  startState: () => ({ atTop: true }),
  token: nextToken,
  tokenTable: TAGS,
  languageData: {
    commentTokens: { line: "//" },
    closeBrackets: { brackets: ["(", "[", "{", '"'] },
    indentOnInput: /^\s*[}\])^]$/,
  },
});

/** 1 for each bracket in a line that opens and -1 for each that closes, outside its strings and comment. */
function bracketSteps(line: string): number[] {
  const code = line.replace(/"(?:[^"\\]|\\.)*"?|\/\/.*/g, "");
  return Array.from(code.matchAll(/[{[()\]}]/g), ([bracket]) => ("{[(".includes(bracket) ? 1 : -1));
}

/** How many brackets a line closes that earlier lines opened, and how many it leaves open. */
function unmatchedBrackets(line: string): { closes: number; opens: number } {
  let closes = 0;
  let opens = 0;
  for (const step of bracketSteps(line)) {
    if (step < 0 && opens === 0) {
      closes++;
    } else {
      opens += step;
    }
  }
  return { closes, opens };
}

/** One step in from the op whose bracket is open. As MLIR prints them, labels and closing brackets align with the op. */
function indentation(context: IndentContext, position: number): number {
  const line = context.lineAt(position, 1);
  const above = context.state.sliceDoc(0, line.from).split("\n").reverse();
  let closed = 0;
  for (const [distance, text] of above.entries()) {
    const { closes, opens } = unmatchedBrackets(text);
    if (opens > closed) {
      const opensRegion = /\{\s*(?:\/\/.*)?$/.test(text);
      const opener = opensRegion ? firstLineOfOp(above.slice(distance)) : text;
      const column = context.countColumn(opener, opener.search(/\S/));
      return /^\s*[}\])^]/.test(context.textAfterPos(position, 1)) ? column : column + context.unit;
    }
    closed += closes - opens;
  }
  return 0;
}

/** A long op's header is broken over lines, and its body is indented from the first of them. */
function firstLineOfOp(linesUpward: string[]): string {
  const startsOp = /^\s*(?:%[^=(]*=\s*)?(?:"?\w+\.\w|module\b|\}\s*(?:\w+\s*)?\{)/;
  return linesUpward.find((text) => startsOp.test(text)) ?? linesUpward[0];
}

/** From the end of a line that leaves a bracket open, to the start of the line that closes it. */
function foldRange(state: EditorState, lineStart: number, lineEnd: number): { from: number; to: number } | null {
  const first = state.doc.lineAt(lineStart);
  if (unmatchedBrackets(first.text).opens === 0) {
    return null;
  }
  let depth = 1;
  for (let number = first.number + 1; number <= state.doc.lines; number++) {
    const line = state.doc.line(number);
    const { closes, opens } = unmatchedBrackets(line.text);
    if (closes >= depth) {
      return number > first.number + 1 ? { from: lineEnd, to: line.from + line.text.search(/\S/) } : null;
    }
    depth += opens - closes;
  }
  return null;
}

/** It outranks the language that the editor has already, which in a cell is Python. */
export const mlirSyntax: Extension = Prec.highest(
  new LanguageSupport(mlirLanguage, [indentUnit.of("  "), indentService.of(indentation), foldService.of(foldRange)]),
);
