import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { createActivities } from '../../src/activities';
import { loadConfig } from '../../src/config';
import { WORKFLOW_BUNDLE_PATH } from '../../src/platform/paths';
import { REGISTERED_UPDATE, REPORT_UPDATE, SETTLED_UPDATE } from '../../src/submission/messages';
import * as workflows from '../../src/workflows';
import { HISTORIES } from '../support/histories';

const recorded = fs
  .readdirSync(HISTORIES, { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.json.gz'))
  .map((file) => ({
    workflowId: file,
    history: JSON.parse(gunzipSync(fs.readFileSync(path.join(HISTORIES, file))).toString()),
  }));

beforeAll(() => void Runtime.install({ logger: new DefaultLogger('ERROR', () => undefined) }));

async function replayFailures(histories) {
  const options = { workflowBundle: { codePath: WORKFLOW_BUNDLE_PATH } };
  const failures = [];
  for await (const { workflowId, error } of Worker.runReplayHistories(options, histories)) {
    if (error) failures.push(`${workflowId}: ${error.message}`);
  }
  return failures;
}

test('every workflow, activity and update is in a recorded history', () => {
  const activities = createActivities({ config: loadConfig({}), registry: {} } as never);
  // Local activities are recorded as markers, without a name in plain text.
  const local = ['listGates', 'beginStage', 'endStage', 'writeLog'];
  const names = [
    ...Object.keys(workflows),
    ...Object.keys(activities).filter((name) => !local.includes(name)),
    ...[REGISTERED_UPDATE, SETTLED_UPDATE, REPORT_UPDATE],
  ];
  expect(names).toEqual(expect.arrayContaining(['SubmissionWorkflow', 'preflight']));
  const all = JSON.stringify(recorded);
  expect(names.filter((name) => !all.includes(`"name":"${name}"`))).toEqual([]);
});

test.each(fs.readdirSync(HISTORIES))(
  'every history of release %s replays on the current workflows',
  async (release) => {
    const own = recorded.filter(({ workflowId }) => path.dirname(workflowId) === release);
    expect(own).not.toEqual([]);
    expect(await replayFailures(own)).toEqual([]);
  },
);

test('a history with another activity than the workflow asks for does not replay', async () => {
  const text = recorded
    .map((one) => JSON.stringify(one))
    .find((one) => one.includes('"preflight"'));
  const altered = JSON.parse(text.replace('"name":"preflight"', '"name":"somethingElse"'));
  expect(await replayFailures([altered])).toEqual([expect.stringMatching(/Nondeterminism/i)]);
});
