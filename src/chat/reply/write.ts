import {
  type CompletionRequest,
  type Inference,
  InferenceError,
  type ToolUse,
} from '../../engines/inference';
import { isJson } from '../../platform/input/json';
import { Refusal } from '../../platform/refusal';
import type { Choice, Delta } from '../completion';
import { ReplyReader, type ReplyFormat, trimming } from './reader';
import { USUAL_THOUGHT } from './thoughts';
import { markersIn } from './turn-ends';

/** An empty thought and an end token take fewer. */
const MAX_SILENT_TOKENS = 10;

export interface ReplyOrder extends Omit<CompletionRequest, 'stop' | 'toolUse' | 'onText'> {
  format: ReplyFormat;
  toolUse?: Omit<ToolUse, 'onReasoning' | 'onCall'>;
  onDelta?: (delta: Delta) => void;
}

export type Written = Choice & { tokens: number };

/** One reply. It is the same whether or not `onDelta` gets its pieces. */
export async function writeReply(
  inference: Inference,
  { format, toolUse, onDelta, ...order }: ReplyOrder,
  signal: AbortSignal,
): Promise<Written> {
  const choice: Choice = { text: '', finish_reason: 'stop' };
  const pass = (delta: Delta): void => {
    addDelta(choice, delta);
    onDelta?.(delta);
  };
  const reader = new ReplyReader(format, pass);
  const { thought, answerMarker = '' } = format;
  const stop = [...format.stops, ...format.turnEnds];
  const marks = [...stop, thought?.open ?? '', thought?.close ?? '', answerMarker];
  const spelled = [...new Set(marks.flatMap((text) => [text, ...markersIn(text)]))].filter(Boolean);
  const request = { ...order, spelled };
  const finish = ({ tokens, cut }: { tokens: number; cut: boolean }): Written => {
    reader.end();
    // An engine may pass over a grammar that it cannot build, or a call that it cannot parse.
    if (order.schema && !cut && !reader.isDone && !isJson(choice.text)) {
      throw new InferenceError('rejected', 'The engine could not hold the reply to it.');
    }
    if (
      toolUse &&
      !cut &&
      tokens > MAX_SILENT_TOKENS &&
      !(choice.text || choice.reasoning || choice.tool_calls)
    ) {
      throw new Refusal("The engine could not read the model's reply. Ask again without tools.");
    }
    const ending = choice.tool_calls ? 'tool_calls' : 'stop';
    return { ...choice, tokens, finish_reason: cut ? 'length' : ending };
  };

  // A whole answer costs less, but then the engine looks for the stops, and it knows no thoughts.
  const isPlain =
    !format.startsInThought && !answerMarker && (!thought || thought === USUAL_THOUGHT);
  if (isPlain && !onDelta && !toolUse && !order.schema && order.logprobs === undefined) {
    const whole = await inference.complete({ ...request, stop }, signal);
    if (!thought || !whole.text.trimStart().startsWith(thought.open)) {
      reader.add(whole.text);
      return finish(whole);
    }
  }
  const trim = trimming();
  const parsed: Pick<ToolUse, 'onReasoning' | 'onCall'> = {
    onReasoning(text) {
      const reasoning = trim(text);
      if (reasoning) pass({ reasoning });
    },
    onCall: (call) => pass({ call }),
  };
  const streamed: CompletionRequest = {
    ...request,
    stop: [],
    toolUse: toolUse && { ...toolUse, ...parsed },
    onText: (text, logprobs) => reader.add(text, logprobs),
    isDone: () => reader.isDone || !!order.isDone?.(),
  };
  return finish(await inference.complete(streamed, signal));
}

function addDelta(choice: Choice, { content = '', reasoning, call, logprobs }: Delta): void {
  choice.text += content;
  if (reasoning) choice.reasoning = (choice.reasoning ?? '') + reasoning;
  if (logprobs) (choice.logprobs ??= []).push(...logprobs);
  if (!call) return;
  const whole = ((choice.tool_calls ??= [])[call.index] ??= {
    id: '',
    type: 'function',
    function: { name: '', arguments: '' },
  });
  whole.id = call.id ?? whole.id;
  whole.function.name = call.name ?? whole.function.name;
  whole.function.arguments += call.arguments ?? '';
}
