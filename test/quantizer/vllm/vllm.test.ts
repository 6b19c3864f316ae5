import fs from 'node:fs';
import path from 'node:path';
import { vllmModels } from '../../../src/engines/vllm/model';
import { FolderStore } from '../../../src/platform/store/folder';
import { identify } from '../../../src/quantizer';
import { dimensionsOf } from '../../../src/quantizer/vllm/dimensions';
import { writeFolder } from '../../../src/quantizer/vllm/folder';
import { sha256 } from '../../platform/store/contract';
import { checkpoint, config, folderWith, json } from '../../support/checkpoint';
import { startHub } from '../../support/hub-server';
import { scratchFolder } from '../../support/scratch';
import { CHATML } from '../../support/tiny-model';
import {
  access,
  convert,
  FIXTURES,
  inspect,
  pin,
  readJson,
  readTensors,
  withTensors,
} from './folders';

jest.mock('../../../src/quantizer/converter', () => jest.requireActual('../shared-converter'));

const WEIGHTS = 'model.safetensors';
const FP8 = readJson(FIXTURES, 'fp8.json');

const holding = (tensors) => ({ files: { [WEIGHTS]: withTensors(tensors) } });
const zeros = (dtype: string, size: number, ...shape: number[]) => ({
  dtype,
  shape,
  bytes: Buffer.alloc(shape.reduce((a, b) => a * b, size)),
});
const refusal = (text: RegExp) => ({ name: 'Refusal', message: expect.stringMatching(text) });
const fileIn = (folder: string, name: string) => fs.readFileSync(path.join(folder, name));
const hashesOf = (folder: string) =>
  Object.fromEntries(fs.readdirSync(folder).map((name) => [name, sha256(fileIn(folder, name))]));

/** The same matrix as in generate.py. It is larger than one piece. */
function everyValue(dtype: string) {
  const [rows, columns] = [4096, 272];
  const [largest, span] = dtype === 'BF16' ? [0x7f7f, 16 * 128] : [0x7bff, 16 * 1024];
  const bits = new Uint16Array(rows * columns);
  const { floor, min } = Math;
  for (let at = 0; at < bits.length; at++) {
    const bound = 1 + floor((largest * (1 + floor(at / columns))) / rows);
    bits[at] = (bound - 1 - ((at * 7919) % min(bound, 1 + span))) | (at % 3 ? 0 : 0x8000);
  }
  return { dtype, shape: [rows, columns], bytes: Buffer.from(bits.buffer) };
}

async function runJob(repo: string, quantization, store: FolderStore, from = access) {
  const source = await vllmModels.pin({ repo }, quantization, from);
  const lines: string[] = [];
  const order = { artifact: 'a', source: source.pinned, quantization };
  await vllmModels.buildArtifact(order, {
    source,
    store,
    say: (line) => lines.push(line),
  } as never);
  return lines.join('\n');
}

describe('FP8', () => {
  it('has the bytes of compressed-tensors, from a job and from the command', async () => {
    const given = readTensors(FIXTURES, 'edges.safetensors');
    const expected = { ...FP8.edges };
    for (const dtype of ['BF16', 'F16']) {
      given[`model.layers.1.${dtype}.up_proj.weight`] = everyValue(dtype);
      expected[`model.layers.1.${dtype}.up_proj.weight`] = FP8.every_value[dtype];
    }
    const source = checkpoint(holding(given));
    const { folder } = await convert(source, 'fp8');
    const made = readTensors(folder, WEIGHTS);
    for (const [name, { dtype, shape }] of Object.entries(given)) {
      const [weight, scale] = [made[name], made[`${name}_scale`]];
      expect([name, sha256(weight.bytes), sha256(scale.bytes)]).toEqual([name, ...expected[name]]);
      expect([weight.dtype, weight.shape]).toEqual(['F8_E4M3', shape]);
      expect([scale.dtype, scale.shape]).toEqual([dtype, [shape[0], 1]]);
    }
    const store = new FolderStore(scratchFolder());
    await runJob(source, 'fp8', store);
    expect(hashesOf(store.locate('a'))).toMatchObject(hashesOf(folder));
  });

  it('leaves heads, embeddings, routers and towers alone, and says so in the config', async () => {
    const others = ['model.layers.0.mlp.gate', 'vision_tower.layers.0.q_proj'];
    const more = Object.fromEntries(
      others.map((name) => [`${name}.weight`, zeros('F32', 4, 2, 16)]),
    );
    const source = checkpoint(holding(more));
    const { folder, facts } = await convert(source, 'fp8');
    const [before, after] = [readTensors(source, WEIGHTS), readTensors(folder, WEIGHTS)];
    const { ignore, config_groups } = readJson(folder, 'config.json').quantization_config;
    const isIgnored = (name) => ignore.some((one) => new RegExp(`^${one.slice(3)}`).test(name));
    const kept = [...others, 'lm_head', 'model.embed_tokens'];
    for (const [name, { shape, bytes }] of Object.entries(before)) {
      const module = name.replace('.weight', '');
      const isKept = kept.includes(module);
      expect([name, isIgnored(module)]).toEqual([name, isKept]);
      expect([name, after[name].bytes.equals(bytes)]).toEqual([name, isKept || shape.length === 1]);
    }
    expect(FP8.scheme).toMatchObject(config_groups.group_0);
    const sizes = fs.readdirSync(folder).map((name) => fileIn(folder, name).length);
    expect(facts).toMatchObject({
      quantization: 'fp8',
      artifact_bytes: sizes.reduce((a, b) => a + b),
    });
  });

  it('names a tensor that is not finite, and leaves no folder', async () => {
    const name = 'model.layers.1.mlp.up_proj.weight';
    const source = checkpoint({ edit: (tensors) => (tensors[name].values[70] = NaN) });
    const store = new FolderStore(scratchFolder());
    await expect(runJob(source, 'fp8', store)).rejects.toMatchObject(refusal(/up_proj.* has NaN/));
    expect(await store.list()).toEqual([]);
  });

  it.each([
    [
      /no rules for "gpt_oss"/,
      config({ model_type: 'gpt_oss', architectures: ['GptOssForCausalLM'] }),
    ],
    [/already quantized, with "awq"/, config({ quantization_config: { quant_method: 'awq' } })],
    [
      /no rule for "experts.down_proj"/,
      holding({ 'experts.down_proj': zeros('F16', 2, 2, 2, 16) }),
    ],
    [
      /"x.up_proj.weight" has the shape \[2, 24\]/,
      holding({ 'x.up_proj.weight': zeros('F16', 2, 2, 24) }),
    ],
    [/stores "mask" as "BOOL"/, holding({ mask: zeros('BOOL', 1, 4) })],
  ])(
    'is refused where it could be wrong, though the model passes as it is: %s',
    async (cause, options) => {
      const source = checkpoint(options);
      await expect(inspect(source, 'fp8')).rejects.toMatchObject(
        refusal(new RegExp(`${cause.source}.*Set quantization to none`)),
      );
      expect((await inspect(source)).purpose).toBe('chat');
    },
  );

  it('is what auto picks only if the weights do not fit as they are', async () => {
    const choose = async (repo: string, share: number) => {
      const [source, facts] = [await pin(repo), await inspect(repo)];
      const fits = ({ artifact_bytes }) => artifact_bytes <= share * facts.artifact_bytes;
      const { best, smallest } = await vllmModels.bestThatFits(
        { source, type: 'none', facts },
        fits,
        access,
      );
      return [best?.type, smallest.quantization];
    };
    const plain = checkpoint();
    expect(await choose(plain, 1)).toEqual(['none', 'bf16']);
    expect(await choose(plain, 0.9)).toEqual(['fp8', 'fp8']);
    expect(await choose(plain, 0.1)).toEqual([undefined, 'fp8']);
    const awq = checkpoint(config({ quantization_config: { quant_method: 'awq' } }));
    expect(await choose(awq, 0.9)).toEqual([undefined, 'awq']);
  });
});

describe('an artifact', () => {
  it('holds only the files that vLLM needs, and a retry fetches no finished shard', async () => {
    const stray = { 'modeling.py': '', 'pytorch_model.bin': '', 'consolidated.safetensors': '' };
    const folder = checkpoint({ shards: 2, files: { ...stray, 'chat_template.jinja': CHATML } });
    const hub = await startHub({ 'acme/tiny': folder });
    const from = { ...access, endpoint: hub.url };
    const store = new FolderStore(scratchFolder());
    const second = fileIn(folder, 'model-2-of-2.safetensors');
    const isDownload = ({ method, url, headers }, shard: number) =>
      method === 'GET' && url.includes(`model-${shard}-`) && !headers.range;
    try {
      hub.intercept((request, response) => {
        if (!isDownload(request as never, 2)) return false;
        return !!response.end(Buffer.from(second).fill(1, second.length - 1));
      });
      await expect(runJob('acme/tiny', 'none', store, from)).rejects.toThrow('arrived damaged');
      hub.intercept(undefined);
      const log = await runJob('acme/tiny', 'none', store, from);
      expect(log).toMatch(
        /Leaving out "consolidated.safetensors", "modeling.py", "pytorch_model.bin"\n/,
      );
      expect(log).toMatch(/Kept \d+%/);
      expect(hub.requests.filter((request) => isDownload(request, 1))).toHaveLength(1);
    } finally {
      await hub.close();
    }
    const [original, stored] = [hashesOf(folder), await store.materialize('a')];
    const same = ['chat_template.jinja', 'config.json', 'tokenizer.json', 'tokenizer_config.json'];
    expect(hashesOf(stored)).toEqual({
      ...Object.fromEntries(same.map((name) => [name, original[name]])),
      'model-00001-of-00002.safetensors': original['model-1-of-2.safetensors'],
      'model-00002-of-00002.safetensors': original['model-2-of-2.safetensors'],
      'model.safetensors.index.json': expect.any(String),
      'manifest.json': expect.any(String),
    });
  });

  it('is never written over other files', async () => {
    const folder = checkpoint();
    await expect(writeFolder(await pin(folder), 'fp8', folder, () => {})).rejects.toThrow(
      'not an empty folder',
    );
  });

  it('has an index that finds every tensor, the scales too', async () => {
    const { folder } = await convert(checkpoint({ shards: 2 }), 'fp8');
    const shards = fs.readdirSync(folder).filter((name) => name.endsWith('.safetensors'));
    const places = shards.flatMap((file) =>
      Object.keys(readTensors(folder, file)).map((name) => [name, file]),
    );
    expect(places).toHaveLength(3 + 2 * (2 + 2 * 7));
    expect(readJson(folder, 'model.safetensors.index.json').weight_map).toEqual(
      Object.fromEntries(places),
    );
  });

  it('is cast to the 16-bit type that is asked for, unless it has that type', async () => {
    const matrix = {
      dtype: 'F32',
      shape: [1, 2],
      bytes: Buffer.from(Float32Array.of(1, -2.5).buffer),
    };
    const source = checkpoint(holding({ matrix }));
    const { folder, facts } = await convert(source, 'f16');
    const { dtype, bytes } = readTensors(folder, WEIGHTS).matrix;
    expect([dtype, bytes.readUInt16LE(0), bytes.readUInt16LE(2)]).toEqual(['F16', 0x3c00, 0xc100]);
    expect([facts.quantization, readJson(folder, 'config.json').dtype]).toEqual(['f16', 'float16']);
    expect(hashesOf((await convert(source, 'bf16')).folder)).toEqual(hashesOf(source));
  });

  it('has no key that names code or another file, and keeps the spelling of numbers', async () => {
    const added = String.raw`"auto_map": {"AutoConfig": "code.Config"}, "configuration_files": {"../c.json": 1},
      "vision_config": {"_attn_implementation_internal": "acme/kernel", "_name_or_path": "/srv", "drop_path": 0.0},
      "limits": [1e-05, Infinity, 1000000000000000019884624838656], "remark": "1.0 \" NaN",`;
    const elsewhere = { vocab_file: '/srv/v', merges: '/srv/m', init_inputs: ['/srv/i'] };
    const { folder, lines } = await convert(
      checkpoint({
        files: {
          'config.json': (bytes) => `\ufeff{${added}${String(bytes).slice(1)}`,
          'tokenizer_config.json': json((value) => Object.assign(value, elsewhere)),
        },
      }),
      'none',
    );
    const text = String(fileIn(folder, 'config.json')).replace(/\n */g, '');
    expect(text.slice(0, text.indexOf('"architectures"'))).toBe(
      String.raw`{"vision_config": {"drop_path": 0.0},"limits": [1e-05,Infinity,1000000000000000019884624838656],"remark": "1.0 \" NaN",`,
    );
    expect(String(fileIn(folder, 'tokenizer_config.json'))).not.toContain('/srv');
    expect(lines.join('\n')).toMatch(
      /config.json: "auto_map", .*\n.*tokenizer_config.json: "vocab_file"/,
    );
  });
});

describe('Preflight', () => {
  const named = (name: string, model_type: string, more = {}) =>
    config({ architectures: [name], model_type, ...more });
  const auto_map = { AutoConfig: 'code.Config' };
  const ownTokenizer = json((value) => (value.auto_map = { AutoTokenizer: ['code.T', null] }));

  it.each([
    [/"NewForCausalLM".* vLLM 0.32.0 does not serve/, named('NewForCausalLM', 'new')],
    [/needs the repository's own code/, named('InternLM2ForCausalLM', 'internlm2', { auto_map })],
    [
      /tokenizer .* needs the repository's own code/,
      { files: { 'tokenizer.json': null, 'tokenizer_config.json': ownTokenizer } },
    ],
    [/is an encoder/, named('BertModel', 'bert')],
    [/is an encoder/, named('T5ForConditionalGeneration', 't5', { is_encoder_decoder: true })],
    [/names no class/, config({ architectures: null })],
    [/quantized with "exl2"/, config({ quantization_config: { quant_method: 'exl2' } })],
    [
      /quantized with "torchao"/,
      config({ text_config: { compression_config: { quant_method: 'torchao' } } }),
    ],
    [
      /unusable "quant_method"/,
      { files: { 'hf_quant_config.json': '{"quant_method": "torchao"}' } },
    ],
    [/names another model in "speculators_config"/, config({ speculators_config: {} })],
    [/names another model in "text_model_id"/, config({ text_model_id: 'acme/other' })],
    [/nests over 32 levels/, config({ deep: JSON.parse('['.repeat(33) + ']'.repeat(33)) })],
    [/no tensors for layer 2/, config({ num_hidden_layers: 3 })],
    [/embed_tokens.weight with \d+ rows/, config({ vocab_size: 9999 })],
    [/only pickle weights/, { files: { [WEIGHTS]: null, 'pytorch_model.bin': '' } }],
    [/only an adapter/, { files: { 'config.json': null, 'adapter_config.json': '{}' } }],
    [
      /no tokenizer that Paddock reads/,
      { files: { 'tokenizer.json': null, 'tokenizer.model': 'some text' } },
    ],
  ])('refuses with %s', async (cause, options) => {
    await expect(inspect(checkpoint(options))).rejects.toMatchObject(refusal(cause));
  });

  it('sends GGUF files to llama.cpp, and to vLLM what only it serves', async () => {
    const repo = folderWith({ 'model.gguf': '' });
    await expect(inspect(repo)).rejects.toThrow('engine: llama.cpp');
    await expect(vllmModels.pin({ repo, file: 'model.gguf' }, 'none', access)).rejects.toThrow(
      'engine: llama.cpp',
    );
    const onLlamaCpp = async (options) =>
      String(await identify(await pin(checkpoint(options))).catch((error) => error));
    expect(await onLlamaCpp(named('FalconForCausalLM', 'falcon', { auto_map }))).toMatch(
      /is not supported.*engine: vllm/,
    );
    expect(await onLlamaCpp(config({ quantization_config: { quant_method: 'gptq' } }))).toContain(
      'engine: vllm',
    );
    expect(await onLlamaCpp(named('NewForCausalLM', 'new'))).toMatch(/llama.cpp runs.$/);
  });

  const groups = (num_bits: number, type: string) => ({
    quant_method: 'compressed-tensors',
    config_groups: { group_0: { weights: { num_bits, type } } },
  });
  it.each([
    [
      'awq',
      { quant_method: 'awq', bits: 4 },
      { qweight: zeros('I32', 4, 64, 4), qzeros: zeros('I32', 4, 1, 4) },
    ],
    [
      'gptq',
      { quant_method: 'gptq', bits: 8 },
      { qweight: zeros('I32', 4, 16, 32), g_idx: zeros('I32', 4, 64) },
    ],
    [
      'int4',
      groups(4, 'int'),
      { weight_packed: zeros('I32', 4, 32, 8), weight_scale: zeros('F16', 2, 32, 1) },
    ],
    [
      'fp8',
      { quant_method: 'fp8' },
      { weight: zeros('F8_E4M3', 1, 32, 64), weight_scale_inv: zeros('F32', 4, 1) },
    ],
  ])(
    'takes %s, and counts a packed 32 by 64 matrix by its values',
    async (type, quantization_config, parts) => {
      const tensors = Object.fromEntries(
        Object.entries(parts).map(([name, one]) => [`x.${name}`, one]),
      );
      const { parameters } = await inspect(checkpoint());
      const facts = await inspect(
        checkpoint({ ...holding(tensors), config: { quantization_config } }),
      );
      expect(facts).toMatchObject({
        family: 'llama',
        quantization: type,
        parameters: parameters + 32 * 64,
      });
    },
  );

  it.each(Object.entries(readJson(FIXTURES, 'dimensions.json')))(
    'finds the sizes that vLLM and transformers do for %s',
    (_, { config, sliding_bytes, attention_heads, ...expected }: never) => {
      const found = dimensionsOf(config, { label: 'it' } as never);
      expect(found).toMatchObject(expected);
      expect(found.attention_heads ?? 0).toBe(attention_heads);
      expect(found.sliding_window?.cache_bytes_per_token ?? 0).toBe(sliding_bytes);
    },
  );

  it("fills in what Gemma 3 4B's nested config leaves out", () => {
    const text_config = {
      model_type: 'gemma3_text',
      hidden_size: 2560,
      num_hidden_layers: 34,
      sliding_window: 1024,
    };
    const layer = 2 * 4 * 256 * 2;
    expect(dimensionsOf({ text_config }, { label: 'it' } as never)).toMatchObject({
      attention_heads: 8,
      context_length: 131_072,
      cache_bytes_per_token: 34 * layer,
      sliding_window: { tokens: 1024, cache_bytes_per_token: 29 * layer },
    });
  });

  it.each(Object.entries(readJson(FIXTURES, 'tokenizers.json')))(
    'reads a %s tokenizer as transformers does',
    async (form, { controls, ...expected }: never) => {
      const ids = { bos_token_id: null, eos_token_id: null };
      const folder = checkpoint({ config: ids, files: { 'tokenizer.json': null } });
      fs.cpSync(path.join(FIXTURES, form), folder, { recursive: true });
      const { tokenizer } = await inspect(folder);
      expect(tokenizer).toMatchObject({ ...expected, needs_nfc: false, notes: [] });
      const found = tokenizer.added_tokens.filter(({ control }) => control);
      expect(Object.fromEntries(found.map(({ text, id }) => [text, id]))).toEqual(controls);
    },
  );

  it('takes a classifier with one label as a reward model, and nothing else', async () => {
    const reward = async (name: string, labels: number) => {
      const id2label = { ...Array(labels).fill('label') };
      const head = holding({ 'score.weight': zeros('BF16', 2, labels, 64) });
      const source = await pin(
        checkpoint({ ...head, config: { architectures: [name], id2label } }),
      );
      return vllmModels.inspectReward(source, 'none');
    };
    expect(await reward('Gemma2ForSequenceClassification', 1)).toMatchObject({
      facts: { purpose: 'reward' },
      head: [1],
    });
    await expect(reward('LlamaForSequenceClassification', 2)).rejects.toThrow('with one label');
    await expect(reward('LlamaForCausalLM', 1)).rejects.toThrow('is not a reward model');
    await expect(reward('BertForSequenceClassification', 1)).rejects.toThrow(
      'is not a reward model',
    );
  });
});
