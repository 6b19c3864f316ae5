import { chooseModel, modelsAmong, notesOnOtherFiles } from '../../src/quantizer/gguf-names';

test.each([
  ['q4_k_m', ['m-Q4_K_S.gguf', 'm-Q4_K_M.gguf', 'm-IQ4_XS.gguf'], 'm-Q4_K_M.gguf'],
  ['f16', ['m-BF16.gguf', 'm-long-name-fp16.gguf'], 'm-long-name-fp16.gguf'],
  ['q6_k', ['m.Q6_K_L.gguf', 'mm.Q5_K_M.gguf', 'mmm.Q6_K.gguf'], 'mmm.Q6_K.gguf'],
  ['q4_0', ['m-Q4_0_4_4.gguf', 'm-Q4_0.gguf'], 'm-Q4_0.gguf'],
  ['q8_0', ['m-f16.gguf', 'm-q6_k.gguf', 'm-q2_k.gguf'], 'm-q6_k.gguf'],
  ['q8_0', ['mmproj-Q8_0.gguf', 'm.imatrix.gguf', 'model.GGUF'], 'model.GGUF'],
  ['q8_0', ['m-Q4_K_M-imatrix.gguf'], 'm-Q4_K_M-imatrix.gguf'],
  ['q8_0', ['Q8_0/m-00002-of-00002.gguf', 'm-Q4_0.gguf'], 'Q8_0/m-00001-of-00002.gguf'],
  ['q8_0', ['mtp-m-Q8_0.gguf', 'eagle3-m.gguf', 'DFlash-m.gguf', 'dspark-m.gguf'], undefined],
  ['q8_0', ['ggml-vocab-m.gguf', 'm-imatrix-wiki.gguf', 'm-bf16.imatrix.gguf'], undefined],
  ['q8_0', ['MTP/m-Q8_0.gguf', 'm-draft-Q8_0.gguf', 'm-Q2_K.gguf'], 'm-Q2_K.gguf'],
  ['f16', ['m-LoRA-F16.gguf', 'mmproj/f16.gguf', 'm-Q2_K.gguf'], 'm-Q2_K.gguf'],
  ['q8_0', ['m-MTP-Q2_K.gguf', 'm-MTP-draft-Q8_0.gguf'], 'm-MTP-Q2_K.gguf'],
  ['q8_0', ['flora-Q8_0.gguf', 'm-Q2_K.gguf'], 'flora-Q8_0.gguf'],
  ['q8_0', ['../m.gguf', '/m.gguf', 'README.md'], undefined],
])('for %s among %j, the choice is %s', (type, names, chosen) => {
  expect(chooseModel(modelsAmong(names), type)).toBe(chosen);
});

test.each([
  ['m-7b-UD-Q4_K_XL.gguf', false],
  ['M_7B.i1-IQ2_XXS.gguf', false],
  ['BF16/m-7b-BF16-00002-of-00003.gguf', false],
  ['m-7b-Q6_K/m-7b-Q6_K-00001-of-00002.gguf', false],
  ['mmproj-F16.gguf', false],
  ['m-13b-Q8_0.gguf', true],
  ['epoch-2/m-7b-Q8_0.gguf', true],
  ['m-7b-lora-F16.gguf', true],
])('beside m-7b-Q8_0.gguf, the author is told of %s: %s', (other, isTold) => {
  const notes = notesOnOtherFiles(['m-7b-Q8_0.gguf', other], 'm-7b-Q8_0.gguf');
  expect(notes).toEqual(isTold ? [expect.stringContaining(other)] : []);
});
