import { SalError } from '../../base/errors.js';

const deepestLoan = 8;

/**
 * A step may wait for another run, as `sal run` in a step does. If every slot is taken by such steps, none could ever
 * end. So a run that waits for others lends its slot to one of them at a time.
 */
export class Loans {
  readonly #waits = new Set<{ lender: string; borrower: string }>();
  /** By borrower. */
  readonly #lenders = new Map<string, string>();

  /** Notes a wait, and returns the way to take that back. */
  offer(lender: string, borrower: string): () => void {
    if (this.chainOf(lender).length > deepestLoan) {
      const message = `Runs wait for runs that they started, ${deepestLoan} deep, and no slot is free.`;
      throw new SalError('limit', message, `${borrower} stays queued. Does the plan run itself?`);
    }
    const wait = { lender, borrower };
    this.#waits.add(wait);
    return () => this.#waits.delete(wait);
  }

  /** Calls `start` for each run that may borrow a slot now. It returns whether the run took it. */
  lend(start: (borrower: string) => boolean): void {
    for (const { lender, borrower } of this.#waits) {
      const isLentToAnother = [...this.#lenders].some(([other, its]) => its === lender && other !== borrower);
      if (!isLentToAnother && start(borrower)) {
        this.#lenders.set(borrower, lender);
      }
    }
  }

  repay(borrower: string): void {
    this.#lenders.delete(borrower);
  }

  /** A run, its lender, that one's lender, and so on. It is cut short, because two runs can wait for each other. */
  chainOf(id: string): string[] {
    const chain = [id];
    for (let up = this.#lenders.get(id); up !== undefined && chain.length <= deepestLoan; up = this.#lenders.get(up)) {
      chain.push(up);
    }
    return chain;
  }
}
