import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { PRESET_NAMES } from '../../../../chat/formatter-presets';
import type { EngineName } from '../../../../engines';
import type { QuantizationChoice } from '../../../../quantizer/model';
import { client } from '../../client';
import { placeErrors } from '../../field-errors';
import { type Binding, Checkbox, Field } from '../../parts/field';
import { Card } from '../../parts/page';
import { useRequest } from '../../use-request';
import {
  checkOf,
  type Draft,
  draftOf,
  EMPTY_DRAFT,
  type FormPart,
  submissionOf,
  templatesOf,
} from './draft';
import { PreflightCard } from './findings';
import { FormatFields, Preview } from './format';
import { SubmitButton, SubmitFrame, bind, LABELS, NAME, Origin } from './frame';
import { GenerationFields } from './generation';
import { readSettings } from './other-settings';
import { OtherSettingsField } from './other-settings-field';
import { QualityFields } from './quality';
import { type Start, useForm } from './use-form';

const TYPING_MS = 600;

const ENGINES: Record<EngineName | '', string> = {
  '': "The operator's default",
  'llama.cpp': 'llama.cpp',
  vllm: 'vLLM',
};

type Types = Partial<Record<QuantizationChoice | '', string>>;
const ANY_ENGINE: Types = { '': "The engine's default", auto: 'auto: the best that fits' };
const SIXTEEN_BITS: Types = { f16: 'f16: 16 bits', bf16: 'bf16: 16 bits' };
const TYPES: Record<EngineName, Types> = {
  'llama.cpp': {
    ...ANY_ENGINE,
    q8_0: 'q8_0: 8 bits, the usual choice',
    q6_k: 'q6_k: 6 bits',
    q5_k_m: 'q5_k_m: 5 bits',
    q4_k_m: 'q4_k_m: 4 bits, more exact',
    q4_0: 'q4_0: 4 bits, quicker to make',
    ...SIXTEEN_BITS,
  },
  vllm: { ...ANY_ENGINE, none: 'none: as they are', fp8: 'fp8: 8 bits', ...SIXTEEN_BITS },
};

/** A type of llama.cpp's picks that engine, whatever the operator's default. */
function typesOf(engine: string): Record<string, string> {
  return TYPES[engine === 'vllm' ? engine : 'llama.cpp'];
}

const FORMATS = { '': 'Its own', ...Object.fromEntries(PRESET_NAMES.map((name) => [name, name])) };

const FIELDS =
  /^(model_repo|base_model|model_name|labels|baseline|checks|conversations|engine|quantization|hf_token|reward_repo|reward_formatter|(generation_params|formatter)\.[a-z_]+)/;

export function SubmitPage(): VNode {
  return <SubmitFrame kind="model" empty={EMPTY_DRAFT} draftOf={draftOf} form={ModelForm} />;
}

function ModelForm(start: Start<Draft>): VNode {
  const form = useForm(start);
  const { draft, change } = form;
  // A secret, so it is no part of the draft.
  const [token, setToken] = useState('');
  const question = checkOf(draft, token);
  const check = useRequest(
    draft.model_repo.trim() ? JSON.stringify(question) : null,
    (signal) => client.check(question, signal),
    TYPING_MS,
  );

  const refusal = check.error?.status === 400 ? check.error : undefined;
  const templates = templatesOf(draft, check.value);
  const errors = {
    ...placeErrors(refusal, 'model_repo', FIELDS),
    ...placeErrors(form.error, 'form', FIELDS),
  };
  const part: FormPart = { draft, change, errors };

  function submit(event: Event): void {
    event.preventDefault();
    if (refusal || !readSettings(draft.other)) form.showFirstError();
    else form.submit((key) => client.submit(submissionOf(draft, token), key));
  }

  return (
    <>
      <Origin {...form} />
      <form class="columns" ref={form.element} onSubmit={submit}>
        <div class="stack interleaved">
          <ModelFields {...part} token={{ value: token, onValue: setToken }} />
          <OtherSettingsField {...part} />
          <FormatFields {...part} templates={templates} />
          <GenerationFields {...part} defaults={check.value?.generation_params} />
          <RewardFields {...part} inUse={check.value?.reward?.source.repo} />
          <QualityFields {...part}>
            <Checkbox
              label="Skip the latency profile"
              checked={draft.skip_profile}
              onValue={(skip_profile) => part.change({ skip_profile })}
            />
          </QualityFields>
        </div>
        <div class="stack interleaved pinned">
          <PreflightCard check={check} isRefused={!!refusal} />
          <Preview
            chosen={draft.preset || draft.edits[''] ? templates : undefined}
            findings={check.value}
          />
          <SubmitButton form={form} error={part.errors.form} />
        </div>
      </form>
    </>
  );
}

function ModelFields({ token, ...form }: FormPart & { token: Binding }): VNode {
  const { engine } = form.draft;
  return (
    <Card title="Model">
      <Field
        label="Repository"
        kind="code"
        placeholder="owner/name"
        hint="On Hugging Face: owner/name, owner/name@revision, or the address of a model, a subfolder or a GGUF file."
        {...bind(form, 'model_repo')}
      />
      <Field
        label="Base model"
        kind="code"
        placeholder="The one in adapter_config.json"
        hint="Only for a LoRA adapter, which is merged into it."
        {...bind(form, 'base_model')}
      />
      <div class="fields two">
        <Field {...NAME} {...bind(form, 'model_name')} />
        <Field {...LABELS} {...bind(form, 'labels')} />
      </div>
      <div class="fields two">
        <Field label="Engine" options={ENGINES} {...bind(form, 'engine')} />
        <Field label="Weight type" options={typesOf(engine)} {...bind(form, 'quantization')} />
      </div>
      <Field
        label="Access token"
        kind="secret"
        hint="Only for a private repository. It is kept encrypted, and deleted after the download."
        error={form.errors.hf_token}
        {...token}
      />
    </Card>
  );
}

function RewardFields({ inUse, ...form }: FormPart & { inUse?: string }): VNode {
  return (
    <Card title="Reward" aside={<span class="hint">Picks the best of several replies</span>}>
      <Field
        label="Reward model"
        kind="code"
        placeholder={inUse ?? 'owner/name'}
        hint="Optional. A GPT-2, Llama or Qwen sequence classifier."
        {...bind(form, 'reward_repo')}
      />
      <Field label="Reward formatter" options={FORMATS} {...bind(form, 'reward_formatter')} />
    </Card>
  );
}
