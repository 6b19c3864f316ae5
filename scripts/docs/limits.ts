import { maxHeaderSize } from 'node:http';
import * as arena from '../../src/arena/input';
import * as feedback from '../../src/arena/queries/feedback';
import * as votes from '../../src/arena/votes-file';
import * as tally from '../../src/arena/votes-file/tally';
import * as sets from '../../src/assessments/conversations';
import * as judge from '../../src/assessments/family-friendly/judge/endpoint';
import * as texts from '../../src/assessments/family-friendly/judge/texts';
import * as checks from '../../src/assessments/quality/checks';
import * as qualityInput from '../../src/assessments/quality/input';
import * as passages from '../../src/assessments/quality/text';
import * as replyKinds from '../../src/assessments/reply-kinds';
import * as cards from '../../src/chat/cards';
import * as card from '../../src/chat/cards/card';
import * as container from '../../src/chat/cards/container';
import * as cardFiles from '../../src/chat/cards/file';
import * as composite from '../../src/chat/composite';
import * as chat from '../../src/chat/conversation-input';
import * as formatter from '../../src/chat/formatter';
import * as formatterInput from '../../src/chat/formatter-input';
import * as functions from '../../src/chat/functions/execution';
import * as generation from '../../src/chat/generation-input';
import * as jsonSchema from '../../src/chat/openai/json-schema';
import * as chatInput from '../../src/chat/openai/messages';
import * as sandbox from '../../src/chat/template/sandbox';
import * as chatCommand from '../../src/cli/chat';
import * as longRuns from '../../src/engines/llama-cpp/long-runs';
import * as credentials from '../../src/platform/access/credentials';
import * as hubTokens from '../../src/platform/access/hub-tokens';
import * as document from '../../src/platform/files/document';
import * as jsonLines from '../../src/platform/files/json-lines';
import * as contents from '../../src/platform/hub/contents';
import * as reference from '../../src/platform/hub/reference';
import * as repository from '../../src/platform/hub/repository';
import * as hubRequest from '../../src/platform/hub/request';
import * as json from '../../src/platform/input/json';
import * as schema from '../../src/platform/input/schema';
import * as fields from '../../src/platform/settings/fields';
import * as security from '../../src/platform/temporal/security';
import { KIB, MIB } from '../../src/platform/units';
import * as authentication from '../../src/portal/authentication';
import * as eventStream from '../../src/portal/event-stream';
import * as openai from '../../src/portal/openai/requests';
import * as samplers from '../../src/portal/openai/samplers';
import * as requests from '../../src/portal/requests';
import * as events from '../../src/portal/routes/events';
import * as server from '../../src/portal/server';
import * as checkpoint from '../../src/quantizer/checkpoint';
import * as family from '../../src/quantizer/families/family';
import * as experts from '../../src/quantizer/families/routed-experts';
import * as layout from '../../src/quantizer/layout';
import * as model from '../../src/quantizer/model';
import * as cursor from '../../src/quantizer/ready/cursor';
import * as gguf from '../../src/quantizer/ready/header';
import * as route from '../../src/quantizer/route';
import * as safetensors from '../../src/quantizer/safetensors';
import * as addedTokens from '../../src/quantizer/tokenizer/added-tokens';
import * as views from '../../src/platform/hub/views';
import * as adapterConfig from '../../src/quantizer/adapter/config';
import * as descriptions from '../../src/quantizer/vllm/descriptions';
import * as comparison from '../../src/submission/comparison';
import * as members from '../../src/submission/composite-input';
import * as file from '../../src/submission/file';
import * as gates from '../../src/submission/gates/file';
import * as gateRules from '../../src/submission/gates/rules';
import * as labels from '../../src/submission/labels';
import * as messages from '../../src/submission/messages';
import * as preflight from '../../src/submission/preflight/limits';
import * as pool from '../../src/submission/preflight/pool';
import * as records from '../../src/submission/queries/records';
import * as search from '../../src/submission/search';
import * as sweep from '../../src/submission/sweep';
import { table } from './markdown';

export interface Limit {
  text: string;
  figures: number[];
}

const UNITS: Record<string, number> = { kB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12, KiB: KIB, MiB: MIB };

/** Writes each figure in the unit that follows it. */
function limit(words: TemplateStringsArray, ...figures: number[]): Limit {
  const shown = figures.map((figure, at) => {
    const [, unit = ''] = /^ (\w+)/.exec(words[at + 1]!) ?? [];
    return (figure / (UNITS[unit] ?? 1)).toLocaleString('en');
  });
  return { text: String.raw({ raw: words }, ...shown), figures };
}

const hubFiles = Object.entries({
  ...contents.DESCRIPTION_LIMITS,
  ...contents.LOADER_LIMITS,
  ...contents.ADAPTER_LIMITS,
});
const hubFileRows = [...new Set(hubFiles.map(([, mib]) => mib))].map((mib): [string, Limit] => [
  hubFiles.flatMap(([name, size]) => (size === mib ? `\`${name}\`` : [])).join(', '),
  limit`${mib * MIB} MiB`,
]);

/** A figure that is typed out here has no name in the code. The tests try each at its edge. */
export const LIMITS: Record<string, Record<string, Limit>> = {
  Submissions: {
    "A submission's file": limit`${file.MAX_FILE_BYTES} kB, nested ${document.MAX_DEPTH} deep`,
    'Keys in one mapping': limit`${schema.MAX_KEYS}`,
    '`model_repo`, `reward_repo`': limit`${reference.MAX_LENGTH} characters`,
    '`revision`, `model_name`': limit`${200} characters`,
    '`model_file`': limit`${reference.MAX_NAME_LENGTH} characters`,
    "A developer's name": limit`${credentials.MAX_NAME_LENGTH} characters`,
    '`labels`': limit`${labels.MAX_LABELS}, of ${labels.MAX_LABEL_LENGTH} characters`,
    "A formatter's template": limit`${formatter.MAX_TEMPLATE_LENGTH} characters, with ${formatterInput.MAX_PLACEHOLDERS} placeholders`,
    '`stopping_words`': limit`${generation.MAX_TEXTS}, of ${generation.MAX_STOPPING_WORD_LENGTH} characters`,
    '`dry_sequence_breakers`': limit`${generation.MAX_TEXTS}, of ${generation.MAX_BREAKER_LENGTH} characters`,
    'A sweep': limit`${sweep.MAX_VERSIONS} combinations, duplicates included`,
    "A function's source": limit`${members.MAX_SOURCE_LENGTH} characters`,
    'Members of a function or blend': limit`${members.MAX_MEMBERS}, nested ${composite.MAX_DEPTH} deep`,
    "A function's reply": limit`${functions.MAX_REPLY_LENGTH} characters`,
    "A function's call to a member": limit`${functions.MAX_CALL_LENGTH} characters of JSON`,
    'A hub token': limit`${hubTokens.MAX_TOKEN_LENGTH} characters`,
    'An idempotency key': limit`${200} characters`,
  },
  'Chats and commands': {
    '`chat_history`': limit`${chat.MAX_MESSAGES} messages, of ${chat.MAX_TOTAL_LENGTH} characters in all`,
    'A message, `memory`, `prompt`': limit`${chat.MAX_TEXT_LENGTH} characters each`,
    'A word, or a run of spaces or symbols': limit`Tokenized in pieces if it is longer than ${longRuns.BLOCK} characters. At most ${longRuns.MAX_RUN} if the reply may call tools.`,
    "A speaker's name": limit`${chat.MAX_NAME_LENGTH} characters`,
    'A conversation in a battle or feedback': limit`${arena.MAX_KEPT_LENGTH} characters in all`,
    "Feedback's `text` and `user_id`": limit`${arena.MAX_COMMENT_LENGTH} and ${200} characters`,
    'A line piped to `paddock chat`': limit`${chatCommand.MAX_LINE_BYTES} MB`,
    '`reason`, `ordered_by`': limit`${messages.MAX_ORDER_TEXT} characters`,
    "A search's `query`": limit`${records.MAX_QUERY_LENGTH} characters`,
    'A page of search results': limit`${search.MAX_PAGE_SIZE} records. The SDK lowers a higher \`limit\`.`,
    'A page of votes': limit`${arena.MAX_VOTES_A_PAGE}`,
    'A page of feedback': limit`It ends at ${feedback.PAGE_REMARKS} conversations, or at about ${feedback.PAGE_MESSAGES} messages or ${feedback.PAGE_LENGTH} characters`,
    'A comparison': limit`${comparison.MAX_COMPARED} submissions`,
  },
  'The portal': {
    'A body': limit`${server.MAX_BODY_BYTES} KiB, sent within ${server.UPLOAD_TIMEOUT_MS / 1000} s`,
    'A body for a chat, a battle, feedback or `/v1`': limit`${requests.MAX_CHAT_BODY_BYTES} MiB`,
    'A body for a sign-in': limit`${4 * KIB} KiB`,
    "JSON in a body, or in a function's call": limit`${json.MAX_JSON_VALUES} values, ${json.MAX_JSON_NODES} of them texts, lists or objects, ${json.MAX_JSON_KEYS} keys, nested ${json.MAX_JSON_DEPTH} deep`,
    "A developer's reads and large uploads at once": limit`${server.MAX_TRANSFERS}. More wait.`,
    'A response that is not read': limit`Dropped after ${server.UNREAD_TIMEOUT_MS / 1000} s without progress, or with ${eventStream.MAX_UNREAD_BYTES} MiB of events waiting`,
    "A request's address and headers": limit`${maxHeaderSize} KiB`,
    'An id in an address': limit`${200} characters`,
    "A developer's open `/events` streams": limit`${events.MAX_STREAMS}. Operators are exempt.`,
    'Failed sign-ins and bad keys from one address': limit`${authentication.FAILED_SIGN_INS_PER_MINUTE} a minute. A good key still works.`,
    "OpenAI's `messages`": limit`${chatInput.MAX_MESSAGES}, each of ${chatInput.MAX_PARTS} parts and with a \`name\` of ${chatInput.MAX_NAME_LENGTH} characters`,
    "OpenAI's `tools`": limit`${chatInput.MAX_TOOLS}, and as many calls in a message, with \`arguments\` of ${chatInput.MAX_ARGUMENTS_LENGTH} characters`,
    'A JSON schema': limit`${jsonSchema.MAX_SCHEMA_LENGTH} characters, ${jsonSchema.MAX_ALTERNATIVES} alternatives, and patterns of ${jsonSchema.MAX_PATTERN_LENGTH} characters`,
    'A length or a count in a JSON schema': limit`${jsonSchema.MAX_BOUND}. In a tool's, a larger one is shown to the model and not enforced.`,
    "OpenAI's `top_logprobs`": limit`${openai.MAX_LOGPROBS}`,
    '`chat_template_kwargs`': limit`${chatInput.MAX_VARIABLES_LENGTH} characters of JSON`,
    "OpenAI's choices: `n` times the prompts": limit`${openai.MAX_CHOICES}`,
    "OpenAI's `stop`": limit`${openai.MAX_STOPS}, of ${openai.MAX_STOP_LENGTH} characters`,
    "OpenAI's `dry_sequence_breakers`": limit`${samplers.MAX_BREAKERS}, of ${samplers.MAX_BREAKER_LENGTH} characters`,
    "OpenAI's `logit_bias`": limit`${samplers.MAX_BIASES} tokens`,
  },
  'Other files': {
    Gates: limit`${gates.MAX_BYTES} KiB, with ${gates.MAX_GATES} at each point`,
    "A gate's name": limit`${50} characters`,
    "A gate's `activity`, `task_queue`": limit`${200} characters`,
    "A gate's deadline or attempt": limit`${gates.MAX_SECONDS} s`,
    "A gate activity's reason": limit`Cut to ${gateRules.MAX_GATE_REASON} characters`,
    "A submission's `checks`": limit`${checks.MAX_CHECKS}, in ${qualityInput.MAX_LIST_BYTES} bytes of JSON`,
    'One check': limit`${checks.MAX_CHECK_TEXT} characters in each text, and ${checks.MAX_PHRASES} texts for \`contains\` or \`not_contains\``,
    "A check's pattern": limit`${checks.MAX_PATTERN} characters, and ${checks.PATTERN_SECONDS} s for one reply`,
    "A submission's `conversations`": limit`${passages.MAX_PASSAGES}, in ${qualityInput.MAX_LIST_BYTES} bytes of JSON`,
    'A file of checks or conversations': limit`${qualityInput.MAX_FILE_BYTES} MB`,
    "The operator's test text": limit`${passages.MAX_PASSAGES} passages of ${passages.MAX_PASSAGE_BYTES} bytes`,
    'A page of assessed replies': limit`${replyKinds.MAX_REPLIES_PAGE}`,
    'A conversation set': limit`${sets.MAX_SET_BYTES} MB, with ${sets.MAX_CONVERSATION_LENGTH} characters in a conversation`,
    'Input of `paddock classify`': limit`${texts.MAX_FILE_BYTES} MB, ${jsonLines.MAX_ROWS} texts, with ${texts.MAX_TEXT_CHARACTERS} characters in each`,
    "An outside judge's answer": limit`${judge.MAX_ANSWER_BYTES} MB`,
    'A votes file': limit`${votes.MAX_BYTES} MB, ${votes.MAX_COLUMNS} columns, with its header in the first ${votes.HEADER_WITHIN_LINES} lines`,
    'Models in a votes file': limit`${tally.MAX_MODELS}, with ${tally.MAX_NAME_LENGTH} characters in a name`,
    'A character card': limit`${container.MAX_CARD_BYTES} MB, with ${cards.MAX_TEXT_BYTES} kB of text for one prompt`,
    "A card's name and alternate greetings": limit`${card.MAX_NAME_LENGTH} characters, and ${card.MAX_GREETINGS} greetings`,
    'Cards for `paddock conversations`': limit`${cardFiles.MAX_FILES}`,
    'A PEM file for Temporal': limit`${security.MAX_PEM_BYTES} MB`,
  },
  "A model's files": {
    ...Object.fromEntries(hubFileRows),
    "An adapter's weights": limit`${views.MAX_ADAPTER_BYTES} GB`,
    "An adapter's rank": limit`${adapterConfig.MAX_RANK}`,
    "A shard's header": limit`${safetensors.MAX_HEADER_BYTES} MiB`,
    'A chat template': limit`${model.MAX_CHAT_TEMPLATE_LENGTH} characters`,
    'One rendering of it': limit`${sandbox.LIMITS.seconds} s, ${sandbox.LIMITS.heapMib * MIB} MiB of heap, and ${sandbox.LIMITS.length} characters`,
    'Added tokens whose flags are honoured': limit`${addedTokens.MAX_ADDED_TOKENS}. Preflight notes any others.`,
    'A BOS or EOS token': limit`${preflight.MAX_TOKEN_LENGTH} characters`,
    'Heap for Preflight to read them': limit`${pool.HEAP_BYTES} MiB`,
    'Preflights at once in a portal or worker': limit`${pool.MAX_PROCESSES}, and ${pool.MAX_PROCESSES_EACH} of one developer. More wait.`,
    "A GGUF file's header": limit`${gguf.MAX_HEADER_BYTES} MiB, ${gguf.MAX_KEYS} keys, ${gguf.MAX_TENSORS} tensors, ${cursor.MAX_ARRAY_LENGTH} entries in a list`,
    'GGUF files that `quantization: auto` weighs': limit`The first ${route.MAX_FILES}`,
    "A repository's listing": limit`${repository.MAX_LISTING_BYTES} MiB. A longer one is ignored.`,
    'Redirects for one file': limit`${hubRequest.MAX_REDIRECTS}`,
    "Shards, or a GGUF file's parts": limit`${contents.MAX_SHARDS}`,
    "Nesting in a repository's configs, for vLLM": limit`${descriptions.MAX_CONFIG_DEPTH} levels`,
    Layers: limit`${family.layerCount.maxValue!}`,
    'Any one dimension': limit`${family.dimension.maxValue!}`,
    Experts: limit`${experts.expertCount.maxValue!} in a layer, ${experts.MAX_EXPERTS} in all`,
    'Rows that must be in memory together (a head, or a GPT-2 matrix)': limit`${layout.MAX_PIECE_BYTES} MiB`,
    'All weights, whatever `PADDOCK_MAX_MODEL_GB` says': limit`${checkpoint.MAX_SOURCE_BYTES} TB`,
  },
  'Settings whose row gives no other limit': {
    'A whole number': limit`${fields.count.maxValue!}`,
    Seconds: limit`${fields.seconds.maxValue!}`,
    '`PADDOCK_INACTIVE_SECONDS`, `PADDOCK_RETIRE_IDLE_SECONDS`': limit`${fields.longSeconds.maxValue!}`,
    '`PADDOCK_SLOTS`': limit`${256}`,
    '`PADDOCK_SCORE_CONCURRENCY`': limit`${4096}`,
    '`PADDOCK_FUNCTION_MEMORY_MIB`': limit`${1024}`,
    '`PADDOCK_MIN_AWAKE_SECONDS`, `PADDOCK_SCORE_AWAKE_SECONDS`': limit`${3600}`,
    '`PADDOCK_WAKE_TIMEOUT_SECONDS`': limit`${86_400}`,
    '`PADDOCK_TASK_QUEUE`, `TEMPORAL_NAMESPACE`': limit`${200} characters`,
  },
};

const INTRODUCTION = `
Input past a limit is refused, unless its row says otherwise. Characters are UTF-16 units, so most emoji count as two. The limits that an operator can change are [settings](settings.md), and [Submitting](../submitting.md#generation-parameters) has the range of each generation parameter.`;

export function limitsPage(): string[] {
  const sections = Object.entries(LIMITS).flatMap(([title, limits]) => {
    const rows = Object.entries(limits).map(([input, { text }]) => [input, text]);
    return [`## ${title}`, table(['Input', 'Limit'], rows)];
  });
  return ['# Limits', INTRODUCTION, ...sections];
}
