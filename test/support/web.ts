import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { launchChromium, startWeb } from '../../scripts/bench/support/browser.mjs';
import { projectRoot } from './files.ts';
import { salPath } from './host.ts';
import { needs } from './needs.ts';

/** Runs `sal web` for a host until the test ends. `sal` is a program and its first arguments. */
export async function serve(host, args = [], { sal = [process.execPath, salPath], env = {} } = {}) {
  const web = await startWeb(sal, args, { cwd: host.directory, env: { ...host.env, ...env } });
  onTestFinished(web.stop);
  return web;
}

/** The page in Chromium. The test fails if the page throws, breaks its policy, or asks another origin for anything. */
export async function openPage(context, web) {
  needs(context, 'chromium');
  const browser = await launchChromium();
  const profile = await browser.newContext({ viewport: { width: 1280, height: 800 } });
  const faults = [];
  profile.setDefaultTimeout(45_000);
  profile.on('weberror', (fault) => faults.push(fault.error().stack));
  profile.on('dialog', (dialog) => faults.push(`A script ran: ${dialog.message()}`));
  profile.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  profile.on('request', (request) => request.url().includes(web.origin) || faults.push(request.url()));
  onTestFinished(async () => {
    await browser.close();
    expect(faults).toEqual([]);
  });
  const newTab = async (address) => {
    const tab = new Tab(await profile.newPage(), web.origin);
    await tab.page.goto(address);
    return tab;
  };
  return Object.assign(await newTab(web.url), { newTab });
}

class Tab {
  constructor(page, origin) {
    this.page = page;
    this.origin = origin;
    this.dialog = page.getByRole('dialog');
  }

  open(path) {
    return this.page.goto(this.origin + path);
  }

  /** Waits for a text to be on the screen. */
  sees(text, within = this.page) {
    return within.getByText(text).filter({ visible: true }).first().waitFor();
  }

  card(name) {
    return this.page.getByRole('region', { name, exact: true });
  }

  button(name, within = this.page) {
    return within.getByRole('button', { name, exact: true }).first();
  }

  follow(name, within = this.page) {
    return within.getByRole('link', { name }).first().click();
  }

  /** Presses an action's button, fills in its dialog by label, and confirms. */
  async act(verb, fields = {}) {
    await this.button(verb).click();
    for (const [label, value] of Object.entries(fields)) {
      const field = this.dialog.getByLabel(label);
      await (value === true ? field.check() : field.fill(value));
    }
    await this.button(verb, this.dialog).click();
  }

  /** Looks at it wide and light, and then narrow and dark. */
  async expectAccessible() {
    const { page } = this;
    await page.evaluate(readFileSync(join(projectRoot, 'node_modules/axe-core/axe.min.js'), 'utf8'));
    for (const [width, colorScheme] of [
      [360, 'dark'],
      [1280, 'light'],
    ]) {
      await Promise.all([page.setViewportSize({ width, height: 800 }), page.emulateMedia({ colorScheme })]);
      const { violations, overflow } = await page.evaluate(async () => ({
        violations: (await axe.run({ resultTypes: ['violations'], preload: false })).violations,
        overflow: document.documentElement.scrollWidth - innerWidth,
      }));
      const found = violations
        .filter(({ impact }) => ['serious', 'critical'].includes(impact))
        .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`));
      expect({ found, overflows: overflow > 0 }, `${page.url()}, ${colorScheme}`).toEqual({
        found: [],
        overflows: false,
      });
    }
  }
}

/** For another installation of sal. The diff is drawn by a file that the page loads later. */
export async function expectPageWorks(context, host, sal) {
  const { occurrence } = await host.run({ steps: [{ command: 'echo installed > b.txt' }] });
  const tab = await openPage(context, await serve(host, [], { sal }));
  await tab.sees('Single runs');
  await tab.open(`/runs/${occurrence.id}/diff`);
  await tab.sees('installed', tab.card('Changes'));
}
