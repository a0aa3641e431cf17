/* Puts the code that nearly every program runs side by side. The kernel maps 64 KiB around each page that is touched,
   so while it lay scattered a rank held three quarters of the library. A pattern that goes stale costs only memory. */
SECTIONS {
    .text.common : {
        *(.text.startup .text.startup.* .text.exit.* .text.__tcf_*)
        *libgcc.a:cpuinfo.o(.text .text.*)
        *libstdc++.a:new_op*.o(.text .text.*)
        *libstdc++.a:del_op*.o(.text .text.*)
        *libstdc++.a:guard.o(.text .text.*)
        *libstdc++.a:hashtable_c++0x.o(.text .text.*)
        *libstdc++.a:tree.o(.text .text.*)
        *libstdc++.a:system_error.o(.text.*constant_init*)
        *(.text*._ZNSt7__cxx11*string*)

        /* Starting and ending. */
        *(.text*.PMPI_Init .text*.PMPI_Init_thread .text*.PMPI_Finalize .text*OutOfLineCall* .text*PredefinedHandles*)
        *(.text._ZN4tern11ShardedLock* .text._ZN4tern4makeINS_4Info* .text.*start_tools* .text.*install_tools*)
        *(.text.*ProcessCard* .text.*grow_file_to* .text.*stop_progress_thread* .text.*install_crash_handler*)
        *tern_tool.dir/*(.text.*unreceived* .text.*over_all_ranks* .text.*count_discarded* .text.*unfinished_work*)
        *tern_tool.dir/*(.text.*start_referee* .text.*stop_referee* .text.*conclude_requested* .text.*start_checking*)
        *(.text.*install_deadlock_watch* .text._ZNKSt17basic_string_view*)
        *tern_gpu.dir/*(.text.*watch_for_driver* .text.*watch_behind*)
        *tern_gpu.dir/*(.text.*list_libraries* .text.*keep_loaded* .text.*is_driver_file*)
        *tern_launch.dir/*(.text._Z*)
        *tern_base.dir/*(.text._Z*4tern*)
        *(.text._ZN3fmt*vformat* .text._ZN3fmt*parse_replacement_field* .text._ZN3fmt*copy_str* .text._ZN3fmt*6detail6buffer*)
        *(.text._ZN3fmt*to_pointer* .text._ZN3fmt*5writeIcNS0_8appenderEi*)
        *tern_comm.dir/*(.text._ZN4tern4init* .text._ZN4tern8finalize* .text.*predefine_* .text._ZN*4tern7Session*)
        *tern_comm.dir/*(.text._ZN*4tern12Communicator* .text.*_process_set* .text.*name_of* .text.*connect_to_parent*)
        *(.text.*create_predefined* .text._ZN*4tern8Datatype* .text._ZN*4tern7Typemap* .text.*facts_of* .text._ZN4tern4tile*)

        /* Messages and collectives. The other entry points are in .text.unlikely. */
        *(.text.PMPI_* .text.*KnownHandles* .text.*wait_all* .text.*wait_until*)
        *(.text._ZN*4tern6Buffer* .text._ZN*4tern2Op* .text.*select_kernel* .text.*_kernel*Addition* .text.*applies_to*)
        *(.text._ZN*4tern9transport9Transport* .text._ZN*4tern9transport12SharedMemory* .text.*open_node_memory*)
        *(.text*Doorbell* .text*try_send_bytes* .text*begin_any_send* .text.*PayloadWriter* .text.*step_over_stopped*)
        *tern_engine.dir/*(.text._Z*)
        *tern_protocol.dir/*(.text._Z*)
        *tern_p2p.dir/*(.text._Z*)
        *tern_coll.dir/*(.text.*run_barrier* .text.*run_allreduce* .text.*run_bcast* .text.*finish_round*)
        *tern_coll.dir/*(.text._ZN*4coll8Geometry* .text._ZN*4coll12ContextState* .text._ZN*4coll9Transfers*)
        *tern_coll.dir/*(.text.*4coll7History* .text.*histories* .text.*proceedings* .text.*watch_for_mismatches*)
        *tern_coll.dir/*(.text.*look_at_waiting* .text.*unreceived_message* .text.*rounds_for* .text._ZNSt*4coll5Round*)
        *tern_coll.dir/*(.text._ZN*4coll4Tree* .text._ZN*4coll9Butterfly* .text._ZN*4coll8Pipeline*)
        *tern_coll.dir/*(.text._ZN*4coll10Collective* .text.*signature_of* .text.*is_empty* .text.*algorithm_for*)
        *tern_coll.dir/*(.text._ZN4tern4coll6reduce* .text._ZN4tern4coll9allreduce* .text.*reduce_within* .text.*suits_*)
        *tern_coll.dir/*(.text.*reduce_along_tree* .text._ZN*4coll7combine* .text.*combine_by_kernel* .text.*CombiningSink*)
        *tern_coll.dir/*(.text._Z*)
    }
} INSERT BEFORE .text;
