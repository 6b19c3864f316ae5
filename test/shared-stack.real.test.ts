import { sharedPipeline } from './support/shared-pipeline';

afterAll(async () => (await sharedPipeline()).stop());

describe.each([
  'arena/aliases/aliases.suite',
  'arena/arena.suite',
  'cli/sweep.suite',
  'portal/openai.suite',
  'quantizer/routes.suite',
  'sdk/remote.suite',
  'stack/deep-check.suite',
])('%s', (suite) => {
  jest.requireActual(`./${suite}`);

  // The next suite finds nothing deployed.
  afterAll(async () => {
    const { paddock, leftovers } = await sharedPipeline();
    const live = (await paddock.summaries()).filter(
      ({ status }) => status !== 'failed' && status !== 'torndown',
    );
    await Promise.all(live.map(({ submission_id }) => paddock.teardown(submission_id)));
    expect(leftovers()).toEqual([]);
  });
});
