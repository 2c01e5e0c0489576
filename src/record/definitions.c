#include "src/record/definitions.h"

#include "src/base/table.h"
#include "src/record/call_stacks.h"
#include "src/record/modules.h"
#include "src/record/recording.h"

static unsigned defined_modules;
static struct table defined_stacks;

void define_module(unsigned number)
{
    while (defined_modules < number) {
        const struct module *module = module_numbered(++defined_modules);
        record_begin("module");
        record_put(",\"id\":%u,\"path\":", defined_modules);
        record_put_string(module->path);
        record_put(",\"build_id\":\"");
        for (size_t i = 0; i < module->build_id_bytes; i++)
            record_put("%02x", module->build_id[i]);
        record_put("\"");
        record_end();
    }
}

void define_stack(unsigned number)
{
    if (number == 0 || table_find(&defined_stacks, number) != NULL)
        return;
    table_add(&defined_stacks, number, &defined_stacks);
    size_t count;
    const struct call_frame *frames = call_stack_frames(number, &count);
    for (size_t i = 0; i < count; i++)
        define_module(frames[i].module);
    record_begin("stack");
    record_put(",\"id\":%u,\"frames\":[", number);
    for (size_t i = 0; i < count; i++)
        record_put("%s[%u,%zu]", i ? "," : "", frames[i].module,
                   module_linked_address(frames[i].module, frames[i].pc));
    record_put("]");
    record_end();
}

void definitions_reset(void)
{
    defined_modules = 0;
    for (unsigned number = call_stacks_count(); defined_stacks.count > 0; number--)
        table_remove(&defined_stacks, number);
}
