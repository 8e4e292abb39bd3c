/** Asks mlirlab.editor, through the Jupyter server. Python counts code points, where JavaScript counts UTF-16 units. */

import { URLExt } from "@jupyterlab/coreutils";
import { ServerConnection } from "@jupyterlab/services";

export interface Span {
  from: number;
  to: number;
}

export interface Problem extends Span {
  severity: "error" | "warning";
  message: string;
}

export interface Description extends Span {
  title: string;
  prose: string;
  code: string;
}

export interface Completions {
  from: number;
  candidates: { text: string; detail: string; documentation: string }[];
}

export class LanguageService {
  constructor(private readonly settings: ServerConnection.ISettings) {}

  async problems(text: string): Promise<Problem[]> {
    const rows = await this.ask<[number, number, Problem["severity"], string][]>("problems", text, 0);
    const span = spansIn(text);
    return (rows ?? []).map(([start, end, severity, message]) => ({ ...span(start, end), severity, message }));
  }

  /** The definition of the name at the cursor, and then its uses. */
  async occurrences(text: string, cursor: number): Promise<Span[]> {
    const rows = await this.ask<[number, number][]>("occurrences", text, cursor);
    const span = spansIn(text);
    return (rows ?? []).map(([start, end]) => span(start, end));
  }

  async describe(question: "describe" | "describe-nearest", text: string, cursor: number): Promise<Description | null> {
    const row = await this.ask<[number, number, string, string, string]>(question, text, cursor);
    if (!row) {
      return null;
    }
    const [start, end, title, prose, code] = row;
    return { ...spansIn(text)(start, end), title, prose, code };
  }

  async complete(text: string, cursor: number): Promise<Completions> {
    const answer = await this.ask<[number, [string, string, string][]]>("complete", text, cursor);
    if (!answer) {
      return { from: cursor, candidates: [] };
    }
    const [start, rows] = answer;
    const candidates = rows.map(([text, detail, documentation]) => ({ text, detail, documentation }));
    return { from: spansIn(text)(start, start).from, candidates };
  }

  /** With the server out of reach there is no answer, and nothing to report: JupyterLab tells the user itself. */
  private async ask<Answer>(question: string, text: string, cursor: number): Promise<Answer | null> {
    const url = URLExt.join(this.settings.baseUrl, "mlirlab", question);
    const body = JSON.stringify({ text, cursor: Array.from(text.slice(0, cursor)).length });
    try {
      const response = await ServerConnection.makeRequest(url, { method: "POST", body }, this.settings);
      return response.ok ? await response.json() : null;
    } catch {
      return null;
    }
  }
}

/** Converts Python's offsets into a text to JavaScript's. */
function spansIn(text: string): (start: number, end: number) => Span {
  const wide = Array.from(text.matchAll(/[\u{10000}-\u{10ffff}]/gu), (match, earlier) => match.index - earlier);
  const convert = (offset: number) => Math.min(offset + wide.filter((place) => place < offset).length, text.length);
  return (start, end) => ({ from: convert(start), to: convert(end) });
}
