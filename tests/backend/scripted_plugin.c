/* A plugin that is whatever the test which loads it puts here. */
#include <vecstore/plugin.h>

__attribute__((visibility("default"))) const vs_plugin* scripted_plugin;

const vs_plugin* vs_plugin_entry(void) { return scripted_plugin; }
