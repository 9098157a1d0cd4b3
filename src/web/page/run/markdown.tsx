import type { Nodes } from 'hast';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { printable, printableLines } from '../../../base/printable.js';
import { FaultBoundary } from '../parts/fault-boundary.js';
import { Verbatim } from '../parts/messages.js';

/** A link or a picture is told of, and never followed or fetched. Headings stand below the page's own. */
const components: Components = {
  a: ({ children, href }) => (
    <>
      {children}
      {href && children !== href && !href.startsWith('#') && <span className="muted"> ({href})</span>}
    </>
  ),
  img: ({ alt, src }) => <span className="muted">{printable(`[picture: ${alt || 'no title'}, ${src}]`)}</span>,
  input: ({ checked }) => (checked ? '☑' : '☐'),
  h1: 'h3',
  h2: 'h3',
};

/** A reference such as `&#x202E;` becomes a character only in the parser. */
function escapeHidden(node: Nodes): void {
  if (node.type === 'text') {
    node.value = printableLines(node.value);
  } else if ('children' in node) {
    node.children.forEach(escapeHidden);
  }
}

/** Text that is nested too deeply for the parser is shown as it was written. */
export default function Markdown({ text }: { text: string }) {
  return (
    <FaultBoundary key={text} instead={<Verbatim>{text}</Verbatim>}>
      <div className="prose">
        <ReactMarkdown
          remarkPlugins={[remarkGfm]}
          rehypePlugins={[() => escapeHidden]}
          components={components}
          urlTransform={(url) => url}
        >
          {printableLines(text)}
        </ReactMarkdown>
      </div>
    </FaultBoundary>
  );
}
