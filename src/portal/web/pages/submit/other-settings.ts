// What a copied submission has that its form has no field for. It is shown, and sent, as JSON.
import { isMapping } from '../../../../platform/input/problems';

export interface OtherSettings {
  other?: string;
}

/** Undefined if there is none. */
export function otherSettingsOf(settings: Record<string, unknown>): string | undefined {
  const given = Object.entries(settings).filter(
    ([, value]) => value !== undefined && JSON.stringify(value) !== '{}',
  );
  return given.length > 0 ? JSON.stringify(Object.fromEntries(given), null, 2) : undefined;
}

/** Undefined unless the text is blank or a JSON object. */
export function readSettings(text = ''): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text.trim() || '{}');
    return isMapping(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** What is typed in a field wins. */
export function withOtherSettings(body: object, { other }: OtherSettings): object {
  const merged = readSettings(other) ?? {};
  for (const [name, value] of Object.entries(body) as [string, unknown][]) {
    const under = merged[name];
    if (isMapping(under) && isMapping(value)) merged[name] = { ...under, ...value };
    else if (value !== undefined) merged[name] = value;
  }
  return merged;
}
