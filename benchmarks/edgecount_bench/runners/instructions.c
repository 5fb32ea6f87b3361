/* A QEMU plugin that lets an arm64 guest thread read how many instructions it has run.
 *
 * The guest calls pread(fd, buffer, 8, CLOCK_OFFSET). Guest and plugin share one descriptor table,
 * and the plugin sees the call first, so it writes the count where the guest is about to read.
 *
 * Debian 12 does not package qemu-plugin.h, so the few functions used are declared here.
 */
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#define AARCH64_PREAD64 67

typedef uint64_t u64;
typedef void on_syscall_t(u64, unsigned, int64_t, u64, u64, u64, u64, u64, u64, u64, u64);

size_t qemu_plugin_tb_n_insns(const void *block);
void qemu_plugin_register_vcpu_tb_trans_cb(u64 id, void (*callback)(u64, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*callback)(unsigned, void *), int flags, void *data);
void qemu_plugin_register_vcpu_syscall_cb(u64 id, on_syscall_t *callback);

int qemu_plugin_version = PLUGIN_VERSION;

static __thread u64 count;

static void on_execute(unsigned cpu, void *size) { count += (uintptr_t)size; }

static void on_translate(u64 id, void *block) {
    qemu_plugin_register_vcpu_tb_exec_cb(block, on_execute, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static void on_syscall(u64 id, unsigned cpu, int64_t number, u64 fd, u64 buffer, u64 size, u64 offset,
                       u64 a5, u64 a6, u64 a7, u64 a8) {
    if (number == AARCH64_PREAD64 && size == sizeof count && offset == CLOCK_OFFSET)
        if (pwrite(fd, &count, size, offset) < 0) _exit(1);
}

int qemu_plugin_install(u64 id, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
    return 0;
}
