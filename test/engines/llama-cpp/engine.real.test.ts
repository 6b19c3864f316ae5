import { llamaCpp } from '../../../src/engines/llama-cpp';
import { loadConfig } from '../../../src/config';
import { CHECKS } from '../../../src/stack/checks';
import { lacksAvx2, writeServerScript } from '../../support/llama-server';
import { programPath } from '../../support/programs';
import { scratchFolder } from '../../support/scratch';
import { describeEngine } from '../contract';

describeEngine(llamaCpp, () => writeServerScript(scratchFolder()));

test("doctor says whether the build uses this CPU's vector instructions, and what to do", async () => {
  const PADDOCK_LLAMA_SERVER_PATH = await programPath('llama-server');
  const check = CHECKS.find(({ name }) => name === 'engine speed');
  expect(await check.run(loadConfig({ PADDOCK_LLAMA_SERVER_PATH }))).toMatchObject(
    (await lacksAvx2())
      ? { status: 'warning', fix: expect.stringContaining('a build that has AVX2') }
      : { status: 'ok' },
  );
});
