"""Job runners that follow Kaldi's protocol: `RUNNER [options] JOB=1:N path/x.JOB.log command...`."""
