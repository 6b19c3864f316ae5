import { show } from '../platform/input/problems';

export const MAX_ALIAS_LENGTH = 63;

const NAME = /^[a-z0-9][a-z0-9._-]*$/;
/** Every id has one of these forms, so no alias can collide with one, now or later. */
const ID = /_v\d+$|^(function|blend)_[a-z]+_\d{4}-\d\d-\d\d$/;

export function isAliasName(name: unknown): name is string {
  return (
    typeof name === 'string' && name.length <= MAX_ALIAS_LENGTH && NAME.test(name) && !ID.test(name)
  );
}

/** For a name that `isAliasName` has turned down. */
export function explainBadAliasName(name: unknown): string {
  const problem =
    typeof name === 'string' && ID.test(name)
      ? "it has the form of a submission's id, and could collide with one"
      : `an alias has 1 to ${MAX_ALIAS_LENGTH} lower-case letters, digits, dots, hyphens and ` +
        'underscores, and begins with a letter or a digit';
  return `${show(name)} cannot be an alias: ${problem}. Choose a name such as prod.`;
}
