// Preloaded into each Node of a sandbox, so that a wrong address fails there and reaches no real service.
const { isIPv4, Socket } = require("node:net");

/** @param {string} host */
const isLoopback = (host) => host === "localhost" || host === "::1" || (isIPv4(host) && host.startsWith("127."));

/** The host in the arguments of `connect`, which `net.connect` passes on as one list. @param {unknown[]} args */
function hostIn(args) {
  const [first, second] = args.flat();
  const host = typeof first === "object" && first && "host" in first ? first.host : second;
  return typeof host === "string" && host ? host : "localhost";
}

Socket.prototype.connect = new Proxy(Socket.prototype.connect, {
  apply(connect, socket, args) {
    const host = hostIn(args);
    if (isLoopback(host)) return Reflect.apply(connect, socket, args);
    const error = Object.assign(new Error(`The sandbox refuses to connect to ${host}.`), { code: "ECONNREFUSED" });
    // As with a real refusal, writes wait and the error comes later.
    socket.connecting = true;
    setImmediate(() => socket.destroy(error));
    return socket;
  },
});
