import fs from 'node:fs';
import path from 'node:path';
import { submissionLimits } from '../../../../src/chat/generation-input';
import { loadConfig } from '../../../../src/config';
import * as builds from '../../../../src/engines/llama-cpp/builds';
import { findHardware } from '../../../../src/engines/llama-cpp/hardware';
import { LLAMA_SERVER } from '../../../../src/engines/llama-cpp/program';
import { ensureProgram, findProgram } from '../../../../src/platform/programs';
import { checkDevice } from '../../../../src/stack/program-checks';
import { parseSubmission } from '../../../../src/submission/input';
import { checkSubmission } from '../../../../src/submission/preflight';
import { scratchFolder } from '../../../support/scratch';
import { writeTinyLlama } from '../../../support/tiny-model';
import { LISTINGS } from './listings';

jest.mock('../../../../src/engines/llama-cpp/builds', () => ({
  ...jest.requireActual('../../../../src/engines/llama-cpp/builds'),
  lookAtMachine: jest.fn(),
}));
const look = (hasNvidiaDriver: boolean) =>
  jest
    .mocked(builds.lookAtMachine)
    .mockReturnValue({ platform: 'linux', arch: 'x64', hasNvidiaDriver, hasRenderNode: false });
beforeEach(() => void look(false));

function script(file: string, body: string) {
  fs.writeFileSync(file, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return file;
}

function configWith(body: string, settings = {}) {
  const PADDOCK_LLAMA_SERVER_PATH = script(path.join(scratchFolder(), 'llama-server'), body);
  return loadConfig({ PADDOCK_HOME: scratchFolder(), PADDOCK_LLAMA_SERVER_PATH, ...settings });
}
const printing = (listing: string) => `printf '%s' '${listing}'`;

it("doctor and Preflight name the device, and take the budget from the card's memory", async () => {
  const config = configWith(printing(LISTINGS.oneCardTwice));
  const device = 'NVIDIA GeForce RTX 3090 (CUDA0, 25.8 GB)';
  const detail = `${device}, with 24.2 GB for models`;
  expect(await checkDevice(config)).toEqual({ status: 'ok', detail });
  const input = { model_repo: writeTinyLlama(scratchFolder()) };
  const found = await checkSubmission(parseSubmission(input, submissionLimits(config)), config);
  expect(found.device).toBe(device);
  expect(found.memory.budget_bytes / 1e9).toBeCloseTo(24.2, 1);
});

it.each([
  ['version: 0.7.0 (build 11669, commit Debian)', true],
  ['version: 1 (3c585b3)', false],
])(
  'counts on small checkpoints only from a build that says it is recent: %s',
  async (line, trims) => {
    expect((await findHardware(configWith(printing(line)))).trimsCheckpoints).toBe(trims);
  },
);

it("lets layers stay on the CPU when the budget is set above the card's", async () => {
  const on = (PADDOCK_MEMORY_GB) =>
    findHardware(configWith(printing(LISTINGS.laptop), { PADDOCK_MEMORY_GB }));
  expect((await on('6')).offload.spills).toBe(false);
  expect(await on('20')).toMatchObject({
    description: expect.stringMatching(/then the CPU$/),
    offload: { spills: true },
  });
});

it.each([
  [printing(LISTINGS.cpu), /^CPU.*seems to have a GPU/],
  [printing(LISTINGS.oldCard), /^CPU.*GT 1030.*too small/],
  ['echo driver mismatch >&2; exit 1', /^CPU.*could not list its devices: driver mismatch/],
])('doctor says why the CPU serves beside a GPU (%#)', async (body, detail) => {
  look(true);
  expect(await checkDevice(configWith(body))).toMatchObject({
    status: 'warning',
    detail: expect.stringMatching(detail),
  });
});

it("tries the makers' build of each kind before conda-forge's, and a GPU's before the CPU's", () => {
  look(true);
  expect(
    LLAMA_SERVER.builds(loadConfig({})).map(
      ({ archives, conda }) => archives?.map((one) => path.basename(one.path)) ?? conda.build,
    ),
  ).toEqual([
    [
      'llama-b11669-bin-ubuntu-cuda-12.8-x64.tar.gz',
      'cudart-llama-b11669-bin-ubuntu-cuda-12.8-x64.tar.gz',
    ],
    'cuda129*',
    ['llama-b11669-bin-ubuntu-vulkan-x64.tar.gz'],
    'cpu*',
    ['llama-b11669-bin-ubuntu-x64.tar.gz'],
    'cpu*',
  ]);
});

it('installs the CUDA build, and a plainer one once that no longer starts', async () => {
  look(true);
  const bin = scratchFolder();
  const cuda = script(path.join(bin, 'cuda'), `[ ! -f ${bin}/broken ]`);
  const plain = script(path.join(bin, 'plain'), '');
  script(
    path.join(bin, 'micromamba'),
    `echo "$9" >>${bin}/asked; /bin/mkdir -p "$5/bin"; ` +
      `case "$9" in *cuda*) from=${cuda};; *) from=${plain};; esac; /bin/cp $from "$5/bin/llama-server"`,
  );
  process.env.PATH = bin;
  const config = loadConfig({ PADDOCK_CACHE: scratchFolder(), PADDOCK_PROGRAMS_FROM: 'conda' });
  const lines = [];
  const ensure = () => ensureProgram(LLAMA_SERVER, config, (line) => lines.push(line));
  expect(await ensure()).toMatch(/llama-server-9222-cuda/);

  fs.writeFileSync(path.join(bin, 'broken'), '');
  const fallback = await ensure();
  expect(fallback).toMatch(/llama-server-9222-vulkan/);
  expect(lines.join('\n')).toMatch(/That build cannot be used here.*9222-cuda/);
  expect(await findProgram(LLAMA_SERVER, config)).toBe(fallback);
  expect(fs.readFileSync(path.join(bin, 'asked'), 'utf8')).toBe(
    'llama.cpp=9222=cuda129*\nllama.cpp=9222=cpu*\n',
  );
});
