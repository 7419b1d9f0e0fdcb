#include "hdf5/attributes.h"

#include <algorithm>

#include "hdf5/btrees.h"
#include "hdf5/types.h"

namespace cornu::io::hdf5 {

Attributes::Attributes(const Object& object) : object_(object), global_heap_(object.walk()) {
  for (const Cursor& message : object.all(MessageType::kAttribute)) add_message(message);
  if (object.has(MessageType::kAttributeInfo)) add_heap(object.only(MessageType::kAttributeInfo));
}

void Attributes::add_heap(Cursor info) {
  info.version(0, 0);
  if ((info.number(1) & 1) != 0) info.skip(2);  // The count of attributes ever made.
  const Address address = info.address();
  if (address == kUndefined) return;
  const FractalHeap heap(object_.walk(), address);
  visit_btree2(object_.walk(), info.address(), [&](Cursor record) {
    const Cursor id = record.part(8);
    const bool is_shared = (record.number(1) & Object::kSharedFlag) != 0;
    add_message(is_shared ? object_.in_shared_heap(MessageType::kAttribute, id) : heap.object(id));
  });
}

void Attributes::add_message(Cursor message) {
  const std::uint64_t version = message.version(1, 3);
  const std::uint64_t flags = message.number(1);
  Cursor sizes = message.part(6);
  if (version == 3) message.skip(1);  // The name's character set.
  const auto next_part = [&] {
    const Cursor part = message.part(sizes.number(2));
    if (version == 1) message.skip_padding(part.rest().size());
    return part;
  };
  attributes_.push_back({until_null(next_part().rest()), version == 1 ? 0 : flags, next_part(),
                         next_part(), message});
}

std::optional<std::vector<std::string>> Attributes::strings(std::string_view name) {
  const auto found = std::ranges::find(attributes_, name, &Attribute::name);
  if (found == attributes_.end()) return std::nullopt;
  auto [_, flags, datatype, dataspace, values] = *found;
  if ((flags & 1) != 0) datatype = object_.follow(MessageType::kDatatype, datatype);
  if ((flags & 2) != 0) dataspace = object_.follow(MessageType::kDataspace, dataspace);

  std::vector<std::string> strings;
  const std::uint64_t count = read_dataspace(dataspace).element_count();
  if (count == 0) return strings;  // h5py writes an empty list as float64.
  const Datatype type = read_datatype(datatype);
  require(type.text != Datatype::Text::kNone, "expected text in an attribute");
  std::size_t room = object_.walk().file_size();
  for (values = values.part(multiply(count, type.size)); !values.rest().empty();) {
    const Cursor element = values.part(type.size);
    const std::string_view text = type.text == Datatype::Text::kFixedLength
                                      ? until_null(element.rest())
                                      : global_heap_.string_at(element);
    require(text.size() <= room, "an attribute is larger than the file");
    room -= text.size();
    strings.emplace_back(text);
  }
  return strings;
}

}  // namespace cornu::io::hdf5
