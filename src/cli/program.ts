import { readFileSync } from 'node:fs';
import path from 'node:path';
import { Command } from 'commander';
import { PACKAGE_ROOT } from '../platform/paths';
import { cleanEnvironment } from '../platform/settings/environment';
import { addAliasCommands } from './aliases';
import { addChatCommand } from './chat';
import { addCheckCommand } from './check';
import { addClassifyCommand } from './classify';
import { addCleanupCommands } from './cleanup';
import { addCompareCommand } from './compare';
import { addConversationsCommand } from './conversations';
import { addDoctorCommand } from './doctor';
import { addEraseCommand } from './erase';
import { addExportCommand } from './export';
import { addGateCommands } from './gates';
import { addInternalCommands } from './job';
import { addKeysCommand } from './keys';
import { addArenaCommands } from './leaderboard';
import { addPromptCommand } from './prompt';
import { addQuantizeCommand } from './quantize';
import { addRecordCommands } from './records';
import { addRepliesCommand } from './replies';
import { addRoleCommands } from './role';
import { addSettingsCommand, applySettings } from './settings';
import { addStackCommands } from './stack';
import { addStartCommand } from './start';
import { addSteeringCommands } from './steer';
import { addSubmitCommand } from './submit';

/** These call `applySettings` themselves, to show its warnings, errors or result in their own way. */
const APPLY_THEIR_OWN = ['worker', 'portal', 'doctor', 'settings'];

const manifest = readFileSync(path.join(PACKAGE_ROOT, 'package.json'), 'utf8');

export const program = new Command('paddock')
  .description('Quantize, serve, stress-check, score and profile Hugging Face chat models')
  .version((JSON.parse(manifest) as { version: string }).version)
  .option('--url <address>', 'work through this portal, with the key in PADDOCK_KEY')
  .option(
    '--env-file <file>',
    'read settings from this file; may be repeated',
    (file, earlier: string[] = []) => [...earlier, file],
  )
  .configureHelp({ showGlobalOptions: true })
  .hook('preAction', async (root, command) => {
    // A job reads no file, or it would use the operator's HF_TOKEN for anyone's submission.
    if (command.name() === 'job') cleanEnvironment(process.env);
    else if (!APPLY_THEIR_OWN.includes(command.name())) await applySettings(root);
  });

addStartCommand(program);
addStackCommands(program);
addDoctorCommand(program);
addSettingsCommand(program);
addSubmitCommand(program);
addRecordCommands(program);
addRepliesCommand(program);
addChatCommand(program);
addCompareCommand(program);
addExportCommand(program);
addSteeringCommands(program);
addGateCommands(program);
addAliasCommands(program);
addArenaCommands(program);
addEraseCommand(program);
addCleanupCommands(program);
addCheckCommand(program);
addPromptCommand(program);
addQuantizeCommand(program);
addClassifyCommand(program);
addConversationsCommand(program);
addKeysCommand(program);
addRoleCommands(program);
addInternalCommands(program);
