import { join } from 'node:path';
import { launchChromium, startWeb } from '../bench/support/browser.mjs';
import { afterBenchmark, cleanUp, run, salPath } from '../bench/support/host.mjs';
import { stageNight } from './night.mjs';

/*
 * Usage: npm run picture [-- DIRECTORY]. Makes the README's picture, with chromium and pngquant. Given a directory, it
 * fills that instead with every screen, light and dark, wide and narrow.
 */

const directory = process.argv[2];
const sizes = { wide: { width: 1280, height: 860 }, narrow: { width: 390, height: 800 } };

function screensOf({ review, asking, entry, 'nightly-repair': repair, 'check-links': links }) {
  return {
    overview: '/',
    inbox: '/inbox',
    runs: '/runs',
    run: `/runs/${repair.run}`,
    review: `/runs/${review}`,
    approval: `/runs/${asking}`,
    transcript: `/runs/${repair.run}/log`,
    log: `/runs/${links.run}/log`,
    diff: `/runs/${repair.run}/diff`,
    outputs: `/runs/${repair.run}/outputs`,
    schedules: '/schedules',
    schedule: `/schedules/${repair.schedule}`,
    failing: `/schedules/${links.schedule}`,
    graph: '/graph?node=CLAUDE.md',
    queue: '/queue',
    entry: `/queue/${entry}`,
  };
}

async function shoot(page, address, options) {
  await page.goto(address);
  await page.waitForFunction(() => document.querySelector('main .card') && !document.querySelector('[aria-busy=true]'));
  await page.waitForTimeout(300);
  await page.screenshot(options);
}

try {
  const { state, cwd, ids } = await stageNight();
  const web = await startWeb([process.execPath, salPath], ['--state', state, '--cwd', cwd]);
  const browser = await launchChromium();
  afterBenchmark(() => Promise.all([web.stop(), browser.close()]));
  if (directory) {
    const page = await browser.newPage();
    await page.goto(web.url);
    for (const [size, viewport] of Object.entries(sizes)) {
      await page.setViewportSize(viewport);
      for (const [name, path] of Object.entries(screensOf(ids))) {
        const file = (theme) => ({ path: join(directory, `${name}-${size}-${theme}.png`) });
        await page.emulateMedia({ colorScheme: 'light' });
        await shoot(page, web.origin + path, file('light'));
        await page.emulateMedia({ colorScheme: 'dark' });
        await page.screenshot(file('dark'));
      }
    }
  } else {
    const path = join(import.meta.dirname, '../../docs/web.png');
    const page = await browser.newPage({ viewport: sizes.wide, deviceScaleFactor: 1.5 });
    // The picture is published, and this machine's name is no part of it.
    await shoot(page, web.url, { path, style: '.hosts { visibility: hidden }' });
    await run('pngquant', ['--force', '--strip', '--nofs', '--output', path, path]);
  }
} finally {
  await cleanUp();
}
