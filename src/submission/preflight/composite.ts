import {
  type BlendSubmission,
  MAX_DEPTH,
  memberProblems,
  membersOf,
  type Composite,
} from '../../chat/composite';
import { functionLimits } from '../../chat/function-replier';
import { checkFunction } from '../../chat/functions/run';
import { noteOnLostBestOf } from '../../chat/generation-fit';
import type { Config } from '../../config';
import { engineOf } from '../../engines';
import { refuseProblems } from '../../platform/input/problems';
import { Refusal } from '../../platform/refusal';
import type { Registry } from '../../registry';
import type { Status } from '../status';

/** Refuses a syntax error, a member that is unknown or not deployed, and a cycle. */
export async function checkComposite(
  composite: Composite,
  config: Config,
  registry: Registry,
): Promise<void> {
  if (composite.kind === 'function') await checkSource(composite.source, config);
  const field = composite.kind === 'function' ? 'source' : 'submissions';
  // A member that could move would change a function or a blend after its verdicts, or make a cycle.
  for (const name of membersOf(composite)) {
    const alias = await registry.aliases.route(name);
    if (!alias) continue;
    refuseProblems([
      `${field} names ${name}, which is an alias, but a member must not change. Name its target, ${alias.target}.`,
    ]);
  }
  const known = new Map<string, { status: Status; members: string[] }>();
  let level = membersOf(composite);
  for (let depth = 0; depth < MAX_DEPTH; depth++) {
    for (const id of level) {
      const found = await registry.submissions.find(id);
      if (found) known.set(id, { status: found.status, members: membersOf(found.input) });
    }
    level = [...new Set(level.flatMap((id) => known.get(id)?.members ?? []))];
  }
  const problems = memberProblems(membersOf(composite), known);
  if (problems.length > 0) refuseProblems(problems.map((problem) => `${field} ${problem}`));
  if (composite.kind === 'blend') await checkOverrides(composite, registry);
}

/** A member that is itself a function or a blend refuses such a sampler only in the stress check. */
async function checkOverrides(blend: BlendSubmission, registry: Registry): Promise<void> {
  const problems = new Set<string>();
  for (const { submission_id: id, override } of blend.submissions) {
    const member = await registry.submissions.get(id);
    for (const [name, why] of engineOf(member).unhonoured({ ...blend.override, ...override })) {
      problems.add(`override.${name} cannot be honoured by ${id}: ${why}. Remove it.`);
    }
  }
  if (problems.size > 0) refuseProblems([...problems]);
}

/** Warns of each model on which a blend's `best_of` has no effect. */
export async function notesOnBestOf(composite: Composite, registry: Registry): Promise<string[]> {
  if (composite.kind !== 'blend') return [];
  // Cached, since three levels of blends can name one member thousands of times.
  const found = new Map<string, string[]>();
  const withoutReward = async (id: string): Promise<string[]> => {
    const known = found.get(id);
    if (known) return known;
    const { input, model } = await registry.submissions.get(id);
    const ids = new Set(model && !model.reward ? [id] : []);
    for (const member of membersOf(input)) {
      for (const inner of await withoutReward(member)) ids.add(inner);
    }
    found.set(id, [...ids]);
    return [...ids];
  };
  const notes = new Set<string>();
  for (const { submission_id, override } of composite.submissions) {
    const { best_of = 1 } = { ...composite.override, ...override };
    for (const id of best_of > 1 ? await withoutReward(submission_id) : []) {
      notes.add(noteOnLostBestOf(best_of, id));
    }
  }
  return [...notes];
}

export function checkSource(source: string, config: Config): Promise<void> {
  return checkFunction(source, functionLimits(config)).catch((error: unknown) => {
    if (error instanceof Refusal && error.kind === 'invalid') refuseProblems([error.message]);
    throw error;
  });
}
