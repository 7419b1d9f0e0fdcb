#include "serialization/call_rules_config.h"

#include <algorithm>

#include "cornu/framework/options.h"

namespace cornu::detail {

constexpr std::string_view kCallRulesKey = "call_rules";

CORNU_FIELDS(CallRules, default_training, training_persists, ignores_mask, drops_mask,
             consumes_masks, intersects_masks, repeats_masked_output, starts_output_from_state,
             resumes_state, time_major)

CallRules read_call_rules(const Config& entry, std::size_t call) {
  const Config* calls = entry.find(kCallRulesKey);
  if (calls == nullptr || call >= calls->items().size()) return {};
  ConfigReader reader((*calls)[call]);
  const auto rules = reader.options<CallRules>();
  reader.finish();
  return rules;
}

void write_call_rules(Config& entry, const std::vector<CallRules>& calls) {
  if (std::ranges::count(calls, CallRules{}) == std::ssize(calls)) return;
  const Config defaults = options_config(CallRules{});
  Config listed = Config::list();
  for (const CallRules& rules : calls) {
    Config& changed = listed.items().emplace_back(options_config(rules));
    for (const auto& [key, value] : defaults.entries()) {
      if (changed[key] == value) changed.erase(key);
    }
  }
  entry.set(kCallRulesKey, std::move(listed));
}

}  // namespace cornu::detail
