import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { artifactKey } from '../../../src/engines';
import { DamagedDownload } from '../../../src/platform/hub/verify';
import { Refusal } from '../../../src/platform/refusal';
import { convert, inspectModel, planConversion, quantizeToFile } from '../../../src/quantizer';
import { planFolder } from '../../../src/quantizer/vllm/plan';
import { checkpoint, config } from '../../support/checkpoint';
import { readGguf } from '../../support/gguf-file';
import { type Hub, startHub } from '../../support/hub-server';
import { scratchFolder } from '../../support/scratch';
import { encodeSafetensors } from '../../support/tiny-model';
import { FP8_FORMS, writeBases, writeFp8 } from './bases';
import expected from './fixtures/tiny.json';
import { asFolder, decode, distance, FIXTURES, pin, readTensors } from './weights';

const bases = writeBases(scratchFolder());
const adapters = Object.keys(expected.adapters);
const folders = {
  ...bases,
  ...Object.fromEntries(adapters.map((name) => [`me/${name}`, path.join(FIXTURES, name)])),
};
let hub: Hub;
let mirror: Hub;
beforeAll(async () => {
  hub = await startHub(folders);
  mirror = await startHub(folders, { mirror: true, commits: false });
});
afterAll(() => Promise.all([hub.close(), mirror.close()]));

async function asGguf(source, type = 'f16') {
  const file = path.join(scratchFolder(), 'model.gguf');
  const facts = await quantizeToFile(source, type as never, file);
  return { ...(await readGguf(file)), facts };
}

/** A copy of a fixture, with keys laid over its config, and files replaced or removed. */
function adapter(keys = {}, files = {}, from = 'rslora'): string {
  const folder = scratchFolder();
  fs.cpSync(path.join(FIXTURES, from), folder, { recursive: true });
  const own = JSON.parse(fs.readFileSync(path.join(folder, 'adapter_config.json'), 'utf8'));
  const all = { 'adapter_config.json': JSON.stringify({ ...own, ...keys }), ...files };
  for (const [name, content] of Object.entries(all)) {
    if (content === null) fs.rmSync(path.join(folder, name));
    else fs.writeFileSync(path.join(folder, name), content);
  }
  return folder;
}

function weights(shapes: Record<string, number[]>, value = 0) {
  const tensors = Object.entries(shapes).map(([name, shape]) => [
    `base_model.model.model.layers.${name}`,
    { shape, values: new Float32Array(shape.reduce((a, b) => a * b)).fill(value) },
  ]);
  return { 'adapter_model.safetensors': encodeSafetensors(Object.fromEntries(tensors)) };
}
const pair = (module: string, rank = 3, columns = 64) => ({
  [`${module}.lora_A.weight`]: [rank, columns],
  [`${module}.lora_B.weight`]: [64, rank],
});
const QUERY = '0.self_attn.q_proj';
const inspect = async (name: string, base?: string) =>
  inspectModel(await pin(name, hub.url, base), 'f16');
const hashes = ({ tensors }) =>
  new Map(
    [...tensors].map(([name, { bytes }]) => [name, createHash('md5').update(bytes).digest('hex')]),
  );
const plain = (name: string) => name.replace(/^((model|language_model|transformer)\.)+/, '');

describe('an adapter that PEFT saved', () => {
  test.each(adapters)("gives PEFT's merged weights for both engines: %s", async (name) => {
    const source = await pin(`me/${name}`, hub.url);
    const folder = await asFolder(source);
    const ours = Object.entries(readTensors(folder)).filter(([key]) => !/vision|modal/.test(key));
    const theirs = Object.entries<number[]>(expected.adapters[name].tensors);
    const marks = new Map(theirs.map(([key, value]) => [plain(key), value]));
    expect(ours.map(([key]) => plain(key)).sort()).toEqual(
      [...marks.keys()].filter((key) => !/vision|modal/.test(key)).sort(),
    );
    for (const [key, { dtype, bytes }] of ours) {
      expect([key, distance(decode(dtype, bytes), marks.get(plain(key))!) < 2]).toEqual([
        key,
        true,
      ]);
    }
    // That folder converts like any other checkpoint, by code that other tests hold to transformers.
    const [direct, indirect] = [await asGguf(source), await asGguf(await pin(folder))];
    // It stays F32 only on the direct way.
    for (const { tensors } of [direct, indirect]) tensors.delete('position_embd.weight');
    expect(hashes(direct)).toEqual(hashes(indirect));
  });

  test('gives the same bytes from folders, a hub and a plain mirror, however it is cut', async () => {
    const local = await pin(folders['me/patterns'], hub.url, bases['acme/llama']);
    const { weightsHash } = await asGguf(local, 'q8_0');
    for (const { url } of [hub, mirror]) {
      const source = await pin('me/patterns', url);
      const file = path.join(scratchFolder(), 'model.gguf');
      await fs.promises.writeFile(file, convert(source, await planConversion(source, 'q8_0', 700)));
      expect((await readGguf(file)).weightsHash).toBe(weightsHash);
    }
  });

  test('brings its tokenizer and chat template, and grows the vocabulary', async () => {
    const [own, base] = [await inspect('me/grown'), await inspect('acme/tied')];
    expect(own.vocabulary_size).toBe(base.vocabulary_size + 1);
    expect(own.tokenizer).toMatchObject({
      eos_token: '<|done|>',
      chat_template: expect.stringContaining('<|done|>'),
    });
    const folder = await asFolder(await pin('me/grown', hub.url), 'none');
    expect(JSON.parse(fs.readFileSync(`${folder}/config.json`, 'utf8'))).toMatchObject({
      vocab_size: own.vocabulary_size,
      tie_word_embeddings: true,
    });
  });

  test("keeps the base's vocabulary under a template of its own", async () => {
    const base = checkpoint({ files: { 'chat_template.jinja': 'old' } });
    const settings = JSON.stringify({ eos_token: '<|im_end|>', chat_template: 'new' });
    for (const files of [{ 'tokenizer_config.json': settings }, { 'chat_template.jinja': 'new' }]) {
      const own = adapter({}, { ...files, ...weights(pair(QUERY)) });
      expect((await inspect(own, base)).tokenizer.chat_template).toBe('new');
    }
  });

  test('says so when it parts a tied head, and tells vLLM', async () => {
    expect((await inspect('me/tied-head')).notes).toEqual([expect.stringMatching(/kept apart/)]);
    const folder = await asFolder(await pin('me/tied-head', hub.url), 'none');
    expect(fs.readFileSync(`${folder}/config.json`, 'utf8')).toMatch(
      /"tie_word_embeddings": false/,
    );
  });

  test('becomes the FP8 that its merged checkpoint becomes, with one download of itself', async () => {
    const source = await pin('me/biases', hub.url);
    const viaMerged = await asFolder(await pin(await asFolder(source, 'none')), 'fp8');
    expect(readTensors(await asFolder(source, 'fp8'))).toEqual(readTensors(viaMerged));
    const sharded = await pin('me/plain', hub.url);
    const read = jest.fn(sharded.read);
    await asFolder({ ...sharded, read }, 'none');
    expect(read.mock.calls.flatMap(([{ name }, range]) => (range?.isBulk ? name : []))).toEqual([
      'adapter_model.safetensors',
      'model-1-of-2.safetensors',
      'model-2-of-2.safetensors',
    ]);
  });
});

describe('pinning an adapter', () => {
  test("pins the base's commit too, and a new one makes another artifact", async () => {
    hub.add('acme/moving', bases['acme/llama']);
    const before = await pin('me/plain', hub.url, 'acme/moving');
    const { weightsHash } = await asGguf(before);
    hub.add('acme/moving', checkpoint({ seed: 9, config: { intermediate_size: 68 } }));
    const after = await pin('me/plain', hub.url, 'acme/moving');
    const keys = [before, after].map(({ pinned }) =>
      artifactKey({ source: pinned, quantization: 'f16' }),
    );
    expect(keys[0]).not.toBe(keys[1]);
    const { revision } = before.pinned.base!;
    const configured = adapter({ base_model_name_or_path: 'acme/moving', revision }, {}, 'plain');
    expect((await asGguf(await pin(configured, hub.url))).weightsHash).toBe(weightsHash);
  });

  test("gives a folder another revision when only the adapter's weights change", async () => {
    const folder = adapter();
    const before = await pin(folder, hub.url);
    fs.writeFileSync(`${folder}/adapter_model.safetensors`, Object.values(weights(pair(QUERY)))[0]);
    expect((await pin(folder, hub.url)).pinned.revision).not.toBe(before.pinned.revision);
  });

  test("follows a folder's path to its base, and never a repository's", async () => {
    const folder = adapter({ base_model_name_or_path: bases['acme/llama'] });
    expect((await pin(folder)).pinned.base?.repo).toBe(bases['acme/llama']);
    hub.add('me/prying', folder);
    await expect(pin('me/prying', hub.url)).rejects.toThrow(/base_model is needed.*not on the hub/);
  });

  test('takes whole weights as they are, and notes the adapter beside them', async () => {
    const folder = checkpoint({ files: { 'adapter_config.json': '{}' } });
    expect((await inspect(folder)).notes).toEqual([
      expect.stringMatching(/adapter .* not applied/),
    ]);
    await expect(inspect(folder, 'acme/llama')).rejects.toThrow(/is not a LoRA adapter/);
  });

  test('finds a model, an adapter and a base in subfolders', async () => {
    const root = checkpoint();
    fs.cpSync(bases['acme/llama'], `${root}/runs/base 1`, { recursive: true });
    fs.cpSync(folders['me/plain'], `${root}/checkpoint-500`, { recursive: true });
    const address = (folder: string) => `https://huggingface.co/acme/runs/tree/main/${folder}`;
    const { weightsHash } = await asGguf(await pin('me/plain', hub.url));
    for (const one of [hub, mirror]) {
      one.add('acme/runs', root);
      const source = await pin(address('checkpoint-500'), one.url, address('runs/base%201'));
      expect((await asGguf(source)).weightsHash).toBe(weightsHash);
    }
    expect((await inspect(address('runs/base%201'))).feed_forward_size).toBe(68);
    await expect(inspect(address('nowhere'))).rejects.toThrow(/runs\/nowhere has no config.json/);
  });
});

describe('what cannot be merged is refused by name', () => {
  const named = (name: string) => ({ base_model_name_or_path: name });
  test.each([
    [{ use_dora: true }, {}, /"use_dora": true.*merge_and_unload/],
    [{ peft_type: 'IA3' }, {}, /"peft_type": "IA3"/],
    [{ task_type: 'SEQ_CLS' }, {}, /"SEQ_CLS"/],
    [{ init_lora_weights: 'pissa' }, {}, /"pissa"/],
    [{ layer_replication: [[0, 2]] }, {}, /layer_replication/],
    [{ target_parameters: ['experts.down_proj'] }, {}, /target_parameters/],
    [{ trainable_token_indices: [1] }, {}, /trainable_token_indices/],
    [{ lora_bias: true }, {}, /lora_bias/],
    [{ tomorrows_config: { on: 1 } }, {}, /tomorrows_config/],
    [{ r: 4 }, {}, /rank 3 .* says 4/],
    [{ alpha_pattern: { '(': 1 } }, {}, /alpha_pattern .* no regular expression/],
    [named(''), {}, /base_model is needed.*names no base/],
    [
      named('unsloth/Qwen3-8B-unsloth-bnb-4bit'),
      {},
      /quantized copy.*probably "unsloth\/Qwen3-8B"/,
    ],
    [named('../hub/models--acme--llama/snapshots/1'), {}, /probably "acme\/llama"/],
    [named('acme/absent'), {}, /base_model is not set.*"acme\/absent" was not found/],
    [named('me/plain'), {}, /me\/plain is an adapter itself/],
    [{}, { 'adapter_model.safetensors': null }, /no adapter_model.safetensors/],
    [{}, { 'adapter_model.safetensors': null, 'adapter_model.bin': 'x' }, /only pickle/],
    [{}, weights({}), /has no tensors/],
    [{}, weights({ [`${QUERY}.lora_A.weight`]: [3, 64] }), /lacks lora_B/],
    [{}, weights(pair('7.self_attn.q_proj')), /layers.7.*which the base lacks/],
    [{}, weights(pair(QUERY, 3, 96)), /\[64, 96\].*the base has \[64, 64\]/],
    [{}, weights({ ...pair(QUERY), [`${QUERY}.lora_magnitude_vector`]: [64] }), /lora_magnitude/],
    [{}, weights(pair(QUERY), NaN), /q_proj.weight has NaN/],
  ])('%j %#', async (keys, files, message) => {
    const converting = pin(adapter(keys, files), hub.url).then(asGguf);
    await expect(converting).rejects.toThrow(message);
    await expect(converting).rejects.toBeInstanceOf(Refusal);
  });

  test('a 4-bit base that only its config gives away', async () => {
    const quantization_config = { quant_method: 'bitsandbytes', load_in_4bit: true };
    hub.add('acme/small', checkpoint(config({ quantization_config, _name_or_path: 'acme/llama' })));
    await expect(inspect('me/plain', 'acme/small')).rejects.toThrow(/probably "acme\/llama"/);
  });

  test('an unknown key is noted', async () => {
    expect((await inspect(adapter({ flavour: 'mint' }))).notes).toEqual([
      expect.stringMatching(/"flavour"/),
    ]);
  });
});

describe('an FP8 checkpoint', () => {
  test.each(Object.keys(expected.fp8))('has the weights that torch computes: %s', async (repo) => {
    const { tensors, facts, weightsHash } = await asGguf(await pin(repo, hub.url));
    const names = {
      'self_attn.v': 'attn_v',
      'self_attn.o': 'attn_output',
      'mlp.up': 'ffn_up',
      'mlp.down': 'ffn_down',
    };
    for (const [theirs, ours] of Object.entries(names)) {
      const { bytes } = tensors.get(`blk.1.${ours}.weight`)!;
      const marks = expected.fp8[repo][`model.layers.1.${theirs}_proj.weight`];
      expect(distance(decode('F16', bytes), marks)).toBeLessThan(0.01);
    }
    expect(facts.notes).toEqual([expect.stringMatching(/FP8 weights are widened/)]);
    expect((await asGguf(await pin(bases[repo]))).weightsHash).toBe(weightsHash);
  });

  test("in compressed-tensors' form is within FP8's rounding of its original", async () => {
    const original = await pin(checkpoint());
    const name = 'blk.0.attn_q.weight';
    const [before, after] = [
      await asGguf(original),
      await asGguf(await pin(await asFolder(original, 'fp8'))),
    ].map(({ tensors }) => decode('F16', tensors.get(name)!.bytes));
    const errors = before.map((value, at) => Math.abs(after[at] - value) - Math.abs(value) / 15);
    expect(Math.max(...errors)).toBeLessThan(1e-5);
    expect(after).not.toEqual(before);
  });

  test('takes an adapter on llama.cpp, and names the original for vLLM', async () => {
    const source = await pin(adapter({}, weights(pair(QUERY), 0.5)), hub.url, 'acme/fp8-blocks');
    const values = async (one) =>
      decode('F16', (await asGguf(one)).tensors.get('blk.0.attn_q.weight')!.bytes);
    const [merged, base] = [
      await values(source),
      await values(await pin('acme/fp8-blocks', hub.url)),
    ];
    // Three products of 0.5 by 0.5, times rsLoRA's 8 over the root of 3.
    expect(merged[5] - base[5]).toBeCloseTo((0.75 * 8) / Math.sqrt(3), 2);
    await expect(planFolder(source, 'none')).rejects.toThrow(/F8_E4M3.*Set base_model/);
  });

  test('is refused if its scales do not fit its config', async () => {
    const form = { ...FP8_FORMS.ragged, config: FP8_FORMS.blocks.config };
    await expect(inspect(writeFp8(scratchFolder(), form))).rejects.toThrow(/has scales of shape/);
  });
});

test.each([
  ['me/plain', 'adapter_model.safetensors'],
  ['acme/fp8-blocks', 'model-2-of-3.safetensors'],
])('a byte that is damaged when the matrices of %s are fetched is caught', async (repo, name) => {
  const source = await pin(repo, hub.url);
  const plan = await planConversion(source, 'f16');
  let isFirst = true;
  async function* read(file, range) {
    const damages = file.name === name && isFirst;
    if (damages) isFirst = false;
    const chunks = [];
    for await (const chunk of source.read(file, range)) chunks.push(Buffer.from(chunk));
    const bytes = Buffer.concat(chunks);
    if (damages) bytes[bytes.length - 4] ^= 1;
    yield bytes;
  }
  const writing = fs.promises.writeFile(`${scratchFolder()}/m`, convert({ ...source, read }, plan));
  await expect(writing).rejects.toBeInstanceOf(DamagedDownload);
});
