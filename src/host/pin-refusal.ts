import { SalError } from '../base/errors.js';

export const pinRemedy = 'Run `sal host install` from an intact copy or bundle, then `sal host restart`.';

export function requireNoDifferences(subject: string, differences: string[]): void {
  if (differences.length > 0) {
    throw new SalError('pin_changed', `${subject}: ${differences.join('; ')}.`, pinRemedy, { differences });
  }
}
