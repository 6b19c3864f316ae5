import type { RequestError } from '../../client';

const MODEL_FIELDS =
  /^(model_repo|base_model|model_name|labels|baseline|checks|conversations|engine|quantization|hf_token|reward_repo|reward_formatter|(generation_params|formatter)\.[a-z_]+)/;

/** Groups problems by their field's path. Those of no field in the form go under `rest`. */
export function placeErrors(
  error: RequestError | undefined,
  rest: string,
  fields = MODEL_FIELDS,
): Record<string, string> {
  if (!error) return {};
  if (error.problems.length === 0) return { [rest]: error.message };
  const placed: Record<string, string> = {};
  for (const { field, message } of error.problems) {
    const path = fields.exec(field)?.[0];
    // A text area holds a whole list, so its messages keep the entry's place.
    const text =
      path && !/^(checks|conversations)\[/.test(field) ? withoutPath(message, field) : message;
    placed[path ?? rest] = [placed[path ?? rest], text].filter(Boolean).join('\n');
  }
  return placed;
}

/** Beside its field, a message need not name it. */
function withoutPath(message: string, field: string): string {
  if (!message.startsWith(`${field} `)) return message;
  const rest = message.slice(field.length + 1);
  const startsWithValue = /^("|\S*\/)/.test(rest);
  return startsWithValue ? rest : `This ${rest}`;
}
