import { z } from 'zod';
import { ARENA_SETTINGS } from './arena/settings';
import { JUDGE_SETTINGS, judgeProblems } from './assessments/family-friendly/judge/settings';
import { SCORING_SETTINGS } from './assessments/family-friendly/settings';
import { PROFILE_SETTINGS } from './assessments/profile/settings';
import { battleJudgeProblems, QUALITY_SETTINGS } from './assessments/quality/settings';
import { STRESS_SETTINGS } from './assessments/stress/settings';
import { CAPACITY_SETTINGS } from './capacity/settings';
import { CHAT_SETTINGS } from './chat/settings';
import { ENGINE_SETTINGS } from './engines/settings';
import { nearestName } from './platform/input/problems';
import { Refusal } from './platform/refusal';
import { CLUSTER_SETTINGS, clusterProblems } from './platform/runtime/kubernetes/settings';
import * as platform from './platform/settings';
import { cleanValue, mayEndInComment, showBadValue } from './platform/settings/environment';
import { HOME_SETTINGS, readVariables, type Variables, type Warn } from './platform/settings/files';
import { addSavedToken } from './platform/settings/hub-login';
import { PORTAL_SETTINGS } from './portal/settings';
import { SUBMISSION_SETTINGS } from './submission/settings';

/** Every setting, by its variable's name. scripts/docs/descriptions.ts says what each means. */
export const settingsSchema = z.object({
  ...HOME_SETTINGS,
  ...platform.PROGRAM_SETTINGS,
  ...platform.DATABASE_SETTINGS,
  ...platform.TEMPORAL_SETTINGS,
  ...platform.HUB_SETTINGS,
  ...platform.STORE_SETTINGS,
  ...CLUSTER_SETTINGS,
  ...platform.PROCESS_SETTINGS,
  ...CAPACITY_SETTINGS,
  ...ENGINE_SETTINGS,
  ...CHAT_SETTINGS,
  ...STRESS_SETTINGS,
  ...QUALITY_SETTINGS,
  ...SCORING_SETTINGS,
  ...JUDGE_SETTINGS,
  ...PROFILE_SETTINGS,
  ...SUBMISSION_SETTINGS,
  ...ARENA_SETTINGS,
  ...PORTAL_SETTINGS,
});

export type Config = Readonly<z.output<typeof settingsSchema>>;

export const SETTING_NAMES = Object.keys(settingsSchema.shape) as (keyof Config)[];

/** Checks the settings in `env`. It reads no file: see `readSettings`. */
export function loadConfig(env: NodeJS.ProcessEnv = process.env): Config {
  const given = Object.fromEntries(SETTING_NAMES.map((name) => [name, cleanValue(env[name])]));
  const commented = SETTING_NAMES.find((name) => mayEndInComment(given[name]));
  if (commented) {
    throw new Refusal(`${commented} has " #" in its value. Put a comment on a line of its own.`);
  }
  const parsed = settingsSchema.safeParse(given);
  if (parsed.success) {
    const conflicts = [clusterProblems, judgeProblems, battleJudgeProblems].flatMap((find) =>
      find(parsed.data),
    );
    if (conflicts.length > 0) throw new Refusal(conflicts.join('\n'));
    return parsed.data;
  }
  // Of the rules that a value breaks, the last is the strictest, so only that is shown.
  const rules = new Map(parsed.error.issues.map(({ path, message }) => [String(path[0]), message]));
  const problems = [...rules].map(
    ([name, rule]) => `${name} is ${showBadValue(name, given[name])}, but ${rule}.`,
  );
  throw new Refusal(`${problems.join('\n')} Change the setting, or unset it for the default.`);
}

/** What Paddock passes to its own processes, and what Kubernetes sets for each Service. */
const NOT_SETTINGS = /^PADDOCK_(JOB|JOB_RESULT|READY_FILE)$|_SERVICE_(HOST$|PORT)|_PORT_\d+_/;

/** Adds the settings files to `env`'s variables, and warns of names that are no setting. */
export async function readSettings(
  env = process.env,
  envFiles: string[] = [],
  warn: Warn = (warning) => console.error(`Warning: ${warning}`),
): Promise<Variables> {
  const variables = await readVariables(env, envFiles, warn);
  await addSavedToken(variables, warn);
  for (const [name, { value, source }] of variables) {
    if (!/^PADDOCK_/i.test(name) || name in settingsSchema.shape) continue;
    if (NOT_SETTINGS.test(name) || /^(tcp|udp|sctp):\/\//.test(value)) continue;
    const nearest = nearestName(name, SETTING_NAMES);
    const advice = nearest ? `Did you mean ${nearest}?` : '"paddock settings" lists them all.';
    warn(`${name} (${source}) is not a setting, and is ignored. ${advice}`);
  }
  return variables;
}
