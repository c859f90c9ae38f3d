// What both pages share. Every address is relative, so the site works under any prefix and port.
const $ = id => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A failure has the server's status, or none if the server did not answer.
async function post(action, body) {
  let reply;
  try {
    const headers = {"Content-Type": "application/json", "X-XSRFToken": XSRF};
    const options = {keepalive: action === "leave", signal: AbortSignal.timeout(60000)};
    reply = await fetch(`api/${action}`, {method: "POST", headers, body: JSON.stringify(body), ...options});
  } catch {
    throw new Error("The server does not answer. If `course mark` has stopped, start it again on the same port.");
  }
  const content = await reply.json().catch(() => null);
  if (reply.ok && content) return content;
  const cause = reply.status === 403
    ? "Open the link that `course mark` printed, in another tab."
    : `The server answered with error ${reply.status}.`;
  throw Object.assign(new Error(content?.message || cause), {status: reply.status});
}

const address = new URL(location);
address.searchParams.delete("token");
history.replaceState(null, "", address);

$("marker")?.addEventListener("input", event => {
  document.cookie = `marker=${encodeURIComponent(event.target.value.trim())}; path=/; max-age=31536000; samesite=lax`;
});
