import { stepsOf } from '../../src/portal/web/pages/submission/steps';

const at = (second: number) => new Date(second * 1000).toISOString();

test('a retry stands under the stage that was running, and later stages wait', () => {
  const record = {
    kind: 'model',
    status: 'pending',
    stages: [
      { stage: 'Preflight', state: 'completed', started_at: at(10), seconds: 2 },
      { stage: 'Quantizer', state: 'running', started_at: at(13), seconds: null },
    ],
  };
  const lines = [
    { level: 'WARNING', timestamp: at(5), entry: 'of an earlier run' },
    { level: 'WARNING', timestamp: at(11), entry: 'a note' },
    { level: 'INFO', timestamp: at(14), entry: 'progress' },
    { level: 'WARNING', timestamp: at(99), entry: 'a retry' },
  ];
  const steps = stepsOf(record, lines).map(({ stage, state, warnings }) =>
    [stage, state, ...warnings.map(({ entry }) => entry)].join(', '),
  );
  expect(steps).toEqual([
    'Preflight, completed, a note',
    'Quantizer, running, a retry',
    'Templater, waiting',
    'Deployer, waiting',
    'StressChecker, waiting',
  ]);
});

test('a warning stands under the assessment that wrote it, and nobody else’s under any', () => {
  const stages = ['QualityChecker', 'FamilyFriendlyScorer', 'Profiler'].map((stage, second) => ({
    ...{ stage, state: 'running', started_at: at(second), seconds: null },
  }));
  const lines = ['scoring', undefined, 'quality'].map((assessment) => ({
    ...{ level: 'WARNING', timestamp: at(9), assessment },
  }));
  const steps = stepsOf({ kind: 'model', status: 'deployed', stages }, lines);
  expect(steps.map(({ warnings }) => warnings)).toEqual([[lines[2]], [lines[0]], []]);
});

test.each(['function', 'blend'])('a %s waits for no stage before StressChecker', (kind) => {
  const steps = stepsOf({ kind, status: 'pending', stages: [] }, []);
  expect(steps.map(({ stage }) => stage)).toEqual(['StressChecker']);
});
