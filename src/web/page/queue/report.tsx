import type { Report as Shape } from '../../../audit/plugins/api.js';
import { printable } from '../../../base/printable.js';
import { Fields } from '../parts/layout.js';
import { Notice } from '../parts/messages.js';

/** An action's report, a field to a line. What it says of safety is shown only when it is a warning. */
export function Report({ report }: { report: unknown }) {
  const { safety, ...rest } = report as Partial<Shape>;
  const texts = Object.entries(rest).map(([name, value]) => [
    printable(name),
    [value]
      .flat()
      .map((item) => (typeof item === 'string' ? item : JSON.stringify(item)))
      .join('\n'),
  ]);
  const isClean = !safety || (!safety.injectionDetected && safety.contentQuality === 'clean');
  return (
    <>
      {!isClean && (
        <Notice
          tone="yellow"
          title={
            safety.injectionDetected
              ? 'It reports an injected instruction'
              : `It calls the content ${safety.contentQuality}`
          }
        >
          {JSON.stringify(safety)}
        </Notice>
      )}
      <Fields of={Object.fromEntries(texts)} />
    </>
  );
}
