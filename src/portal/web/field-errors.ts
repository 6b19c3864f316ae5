import type { RequestError } from './client';
import { forWeb, withoutCommands } from './wording';

/** These hold code or JSON, in which the API's names are the right ones. */
const WRITTEN_OUT = /^(source|checks|conversations|submissions\[\d+\]\.override)/;

/** Groups problems by the part of their field's path that `fields` matches. Others go under `rest`. */
export function placeErrors(
  error: RequestError | undefined,
  rest: string,
  fields: RegExp,
): Record<string, string> {
  if (!error) return {};
  const placed: Record<string, string> = {};
  for (const { field, message } of problemsOf(error)) {
    const path = fields.exec(field)?.[0];
    // A text area holds a whole list, so its messages keep the entry's place.
    const keepsPath = !path || /^(checks|conversations)\[|\]\.override\./.test(field);
    const text = keepsPath ? message : withoutPath(message, field);
    const worded = path && WRITTEN_OUT.test(path) ? withoutCommands(text) : forWeb(text);
    placed[path ?? rest] = [placed[path ?? rest], worded].filter(Boolean).join('\n');
  }
  return placed;
}

/** A refusal that lists no problems may still begin with the field that it is about. */
function problemsOf({ problems, status, original }: RequestError): RequestError['problems'] {
  if (problems.length > 0) return problems;
  const field = status === 400 ? /^[a-z][\w.[\]]*(?= )/.exec(original)?.[0] : undefined;
  return [{ field: field ?? '', message: original }];
}

/** Beside its field, a message need not name it. */
function withoutPath(message: string, field: string): string {
  if (!message.startsWith(`${field} `)) return message;
  const rest = message.slice(field.length + 1);
  const startsWithValue = /^("|\S*[/_])/.test(rest);
  return startsWithValue ? rest : `This ${rest}`;
}
