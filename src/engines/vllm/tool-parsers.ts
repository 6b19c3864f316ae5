import type { TokenizerFacts } from '../../quantizer/model';

interface ToolParser {
  name: string;
  /** What a chat template in this format spells. */
  marks: string[];
  /** vLLM does not start if the tokenizer lacks one of these. */
  tokens?: string[];
}

const DEEPSEEK_CALLS = ['<｜tool▁calls▁begin｜>', '<｜tool▁calls▁end｜>'];
const LFM_CALLS = ['<|tool_call_start|>', '<|tool_call_end|>'];

/** vLLM must be told how a model writes its calls. The first that fits counts. */
const TOOL_PARSERS: ToolParser[] = [
  { name: 'seed_oss', marks: ['<seed:tool_call>'] },
  { name: 'minimax_m2', marks: ['<minimax:tool_call>'] },
  { name: 'minimax_m3', marks: [']<]minimax[>['] },
  { name: 'gemma4', marks: ['<|tool_call>'] },
  { name: 'kimi_k2', marks: ['<|tool_calls_section_begin|>'] },
  { name: 'apertus', marks: ['<|tools_prefix|>'] },
  { name: 'muse_glimmer', marks: ['<atem:function_calls>'] },
  { name: 'inkling', marks: ['<|content_invoke_tool_json|>'] },
  { name: 'jamba', marks: ['<tool_calls>['], tokens: ['<tool_calls>', '</tool_calls>'] },
  { name: 'lfm2', marks: LFM_CALLS, tokens: LFM_CALLS },
  { name: 'mistral', marks: ['[TOOL_CALLS]'], tokens: ['[TOOL_CALLS]'] },
  { name: 'deepseek_v3', marks: [...DEEPSEEK_CALLS, '```json'], tokens: DEEPSEEK_CALLS },
  { name: 'deepseek_v31', marks: DEEPSEEK_CALLS, tokens: DEEPSEEK_CALLS },
  { name: 'qwen3_coder', marks: ['<tool_call>', '<function='] },
  { name: 'glm45', marks: ['<tool_call>', '<arg_key>'] },
  { name: 'hermes', marks: ['<tool_call>', '"arguments"'] },
  {
    name: 'llama3_json',
    marks: ['<|start_header_id|>', '"parameters": '],
    tokens: ['<|python_tag|>'],
  },
];

export function toolParserFor(template: string): ToolParser | undefined {
  const plain = template.replaceAll('\\"', '"');
  return TOOL_PARSERS.find(({ marks }) => marks.every((mark) => plain.includes(mark)));
}

export function whyNoToolCalls(
  template: string,
  { added_tokens = [] }: TokenizerFacts,
): string | undefined {
  const parser = toolParserFor(template);
  if (!parser) return 'Paddock knows no parser in vLLM for its calls';
  const missing = parser.tokens?.find((token) => !added_tokens.some(({ text }) => text === token));
  return missing && `its tokenizer has no ${missing}`;
}
