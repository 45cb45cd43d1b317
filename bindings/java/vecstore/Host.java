package vecstore;

/** The configuration and the backends. Threads may share it, and what it opened may outlive it. */
public final class Host implements AutoCloseable {
  final Handle handle;

  public Host() {
    this("");
  }

  /** With a configuration in TOML, such as {@code backend.direct = "off"}. */
  public Host(String config) {
    handle =
        Call.run(
            call -> {
              Struct options = call.defaults(Native.HOST_OPTIONS, Native.HOST_OPTIONS_INIT);
              options.set("config_text", call.cString(config));
              return new Handle(
                  "host",
                  Native.HOST_CLOSE,
                  call,
                  host -> (int) Native.HOST_OPEN.invokeExact(options.memory(), host, call.error));
            });
  }

  @Override
  public void close() {
    handle.close();
  }
}
