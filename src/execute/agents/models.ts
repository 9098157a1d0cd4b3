import { AgentFailure } from './failure.js';
import { listed } from './listed.js';

const mostListed = 40;
const longestModelName = 256;

/** The models that an agent offers for one session, as its answer to `session/new` or to a resumption says. */
export class Models {
  readonly offered: string[];
  current: string | undefined;
  /** That of the session's configuration option. Older agents and Gemini CLI have a list and a method instead. */
  readonly #optionId: unknown;

  constructor(session: unknown = {}) {
    const { configOptions, models } = Object(session);
    const option = listed(configOptions).find(({ category }) => category === 'model');
    const choices = listed(option?.options).flatMap((choice) => (choice.options ? listed(choice.options) : [choice]));
    const ids = option
      ? choices.map(({ value }) => value)
      : listed(models?.availableModels).map(({ modelId }) => modelId);
    this.#optionId = option?.id;
    this.offered = ids.filter(isModelName);
    this.current = [option ? option.currentValue : models?.currentModelId].find(isModelName);
  }

  require(model: string): void {
    if (!this.offered.includes(model)) {
      const more = this.offered.length - mostListed;
      const rest = more > 0 ? `, and ${more} more that \`sal agents test\` prints` : '';
      const choice = this.offered.slice(0, mostListed).join(', ') || 'no choice of models';
      throw new AgentFailure('agent_error', `The agent has no model "${model}". It offers ${choice}${rest}.`);
    }
  }

  /** The request that puts a session on a model. */
  choosing(sessionId: string, model: string): [method: string, params: object] {
    return this.#optionId === undefined
      ? ['session/set_model', { sessionId, modelId: model }]
      : ['session/set_config_option', { sessionId, configId: this.#optionId, value: model }];
  }
}

export function isModelName(value: unknown): value is string {
  return typeof value === 'string' && value !== '' && value.length <= longestModelName;
}
